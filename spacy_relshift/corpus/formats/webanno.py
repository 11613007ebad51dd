"""WebAnno TSV 3, as INCEpTION exports it: a line for each token, and columns for each layer.

A relation stands on its tail's first token, and names its head's. "[N]" ties together the tokens
of one span. Offsets count UTF-16 units from the document's start.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import RelshiftError
from ..io.sources import read_lines
from ..records import UNTYPED, Entity, Record
from .base import Context, Format, Linker
from .label_studio import UNLABELLED

START = "#FORMAT=WebAnno TSV"

_TOKEN = re.compile(r"(\d+-\d+(?:\.\d+)?)\t(\d{1,9})-(\d{1,9})\t[^\t]*\t?(.*)")
_VALUE = re.compile(r"(.*?)(?:(?<!\\)\[(\d+)\])?")
_SOURCE = re.compile(r"([\d.-]+)(?:\[(\d+)_(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_LABELS = ("value", "label", "type", "relation")
# The layers of INCEpTION's own that annotate grammar.
_GRAMMAR = re.compile(r"\.(POS|Lemma|MorphologicalFeatures|Dependency|Chunk|Stem)$")
_MAX_GAP = 100_000


class _Layer(NamedTuple):
    """column (int): That of its first feature."""

    kind: str
    name: str
    features: list[str]
    column: int

    def read(self, cells: list[str], names: tuple[str, ...]) -> list[str]:
        """The stacked values of the first of some features that it has, or else of its first."""
        folded = [feature.casefold() for feature in self.features]
        column = self.column + next((folded.index(n) for n in names if n in folded), 0)
        cell = cells[column] if column < len(cells) else "_"
        return [] if cell in ("_", "") else re.findall(r"(?:\\.|[^|\\])+", cell)


class _Token(NamedTuple):
    name: str
    start: int
    end: int
    cells: list[str]
    where: str


def _read(path: Path, context: Context) -> Iterator[Record]:
    layers, tokens, units = _parse(path, context)
    text = units.decode("utf-16-le", "replace")
    # An astral character is two units.
    places = [i for i, letter in enumerate(text) for _ in range(1 + (letter > "\uffff"))]
    places.append(len(text))
    record = Record(text, id=path.stem, where=str(path))
    linker = Linker(record, context)
    links = [layer for layer in layers if layer.kind == "RL" and not _GRAMMAR.search(layer.name)]
    bases = {layer.features[-1].removeprefix("BT_") for layer in links}
    for layer in layers:
        if layer.kind == "SP" and (
            layer.name in bases or not (bases or _GRAMMAR.search(layer.name))
        ):
            _add_spans(layer, tokens, places, linker)
    for layer, token in ((layer, token) for layer in links for token in tokens):
        base, context.where = layer.features[-1].removeprefix("BT_"), token.where
        sources = layer.read(token.cells, (layer.features[-1].casefold(),))
        labels = layer.read(token.cells, _LABELS) if len(layer.features) > 1 else []
        for source, label in zip(sources, [*labels, *"*" * len(sources)], strict=False):
            if not (match := _SOURCE.fullmatch(source)):
                raise RelshiftError(f"{token.where}: {source!r} names no token.")
            head, tail = (
                (base, number if number and number != "0" else name)
                for name, number in ((match[1], match[2]), (token.name, match[3]))
            )
            linker.link(head, tail, _read_value(label)[0] or UNLABELLED)
    yield record


def _parse(path: Path, context: Context) -> tuple[list[_Layer], list[_Token], bytearray]:
    layers: list[_Layer] = []
    tokens: list[_Token] = []
    units, pending = bytearray(), []
    for number, line in enumerate(read_lines(path, context.encoding), 1):
        line, where = line.rstrip("\r\n"), f"{path}, line {number}"
        if match := re.match(r"#T_(SP|CH|RL)=(.*)", line):
            name, *features = match[2].strip().split("|")
            column = sum(len(layer.features) for layer in layers)
            layers.append(_Layer(match[1], name, list(filter(None, features)) or [""], column))
        elif line.startswith("#Text="):
            pending.append(_unescape(line.removeprefix("#Text=")))
        elif match := _TOKEN.fullmatch(line):
            tokens.append(
                _Token(match[1], int(match[2]), int(match[3]), match[4].split("\t"), where)
            )
            gap = tokens[-1].start - len(units) // 2
            if pending and not 0 <= gap <= _MAX_GAP:
                raise RelshiftError(
                    f"{where}: this sentence's offsets don't follow the last one's."
                )
            if pending:
                units += (" " * gap + "\n".join(pending)).encode("utf-16-le")
            if 2 * tokens[-1].end > len(units) or tokens[-1].start > tokens[-1].end:
                raise RelshiftError(f"{where}: this token lies outside its sentence's #Text.")
            pending = []
        elif line.strip() and not line.startswith("#"):
            raise RelshiftError(f"{where}: expected a token, as '1-1<tab>0-4<tab>Orla<tab>...'.")
    return layers, tokens, units


def _add_spans(layer: _Layer, tokens: list[_Token], places: list[int], linker: Linker) -> None:
    entities = linker.record.entities
    for token in tokens:
        for label, number in map(_read_value, layer.read(token.cells, _LABELS)):
            start, end = places[token.start], places[token.end]
            if (known := linker.index.get((layer.name, number))) is not None and number:
                old = entities[known]
                entities[known] = old._replace(start=min(old.start, start), end=max(old.end, end))
            else:
                linker.add((layer.name, number or token.name), Entity(start, end, label or UNTYPED))


def _read_value(value: str) -> tuple[str, str | None]:
    """A label, which is empty if it was not set, and the number of its span."""
    label, number = _VALUE.fullmatch(value).groups()  # type: ignore[union-attr]
    return "" if label == "*" else _unescape(label), number


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


FORMAT = Format("webanno", _read, annotators=True)
