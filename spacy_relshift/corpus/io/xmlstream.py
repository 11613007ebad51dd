"""Streaming the elements of an XML file. No entity is expanded, and no other file is opened."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...errors import RelshiftError
from .sources import MAX_RECORD_CHARS, check_encoding, open_binary, open_text

_CHUNK = 1 << 20


def read_elements(path: Path, encoding: str, name: str) -> Iterator[tuple[str, Element]]:
    """Stream the elements of one name, whatever its prefix. Tags keep their namespace prefixes.

    encoding (str): Unless it is UTF-8, it overrides what the file declares.
    YIELDS (tuple[str, Element]): Where an element ends, and the element, until the next is read.
    """
    builder, parser = TreeBuilder(), expat.ParserCreate()
    done: list[tuple[str, Element]] = []

    def refuse(entity: str, *details: object) -> None:
        raise RelshiftError(
            f"{path}, line {parser.CurrentLineNumber}: the XML has the entity '{entity}', which is "
            "never expanded. Write its text out."
        )

    def end(tag: str) -> None:
        element = builder.end(tag)
        if tag.rpartition(":")[2] == name:
            done.append((f"{path}, line {parser.CurrentLineNumber}", element))

    parser.StartElementHandler, parser.EndElementHandler = builder.start, end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse
    # A default value that a DTD gives an attribute would be copied into every element.
    parser.specified_attributes = True
    declared = check_encoding(encoding) == "utf-8"
    with open_binary(path) if declared else open_text(path, encoding) as stream:
        held, is_over = 0, False
        while not is_over:
            chunk = stream.read(_CHUNK)
            try:
                parser.Parse(chunk, is_over := not chunk)
            except RelshiftError:
                raise
            except expat.ExpatError as error:
                raise RelshiftError(f"{path} is not whole, well-formed XML: {error}.") from None
            except (ValueError, LookupError):
                raise RelshiftError(f"{path} is not UTF-8. Name its `encoding`.") from None
            if (held := 0 if done else held + len(chunk)) > MAX_RECORD_CHARS:
                raise RelshiftError(
                    f"{path}: a record may have at most {MAX_RECORD_CHARS:,} characters."
                )
            for where, element in done:
                yield where, element
                element.clear()
            done.clear()
