"""WebAnno TSV 3, as INCEpTION exports it: a line for each token, and columns for each layer.

A relation stands on its tail's first token, and names its head's. "[N]" ties together the tokens
of one span. Offsets count UTF-16 units from the document's start, so a token is found by its text.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import RelshiftError, located
from ..io.sources import read_lines
from ..records import UNLABELLED, UNTYPED, Entity, Range, Record
from ..repair.offsets import fit_gap
from .base import Context, Format, RecordBuilder

START = "#FORMAT=WebAnno TSV"
LABEL_FEATURES = ("value", "label", "type", "relation")
# The layers of INCEpTION's own that annotate grammar.
GRAMMAR = re.compile(r"\.(POS|Lemma|MorphologicalFeatures|Dependency|Chunk|Stem)$")

_TOKEN = re.compile(r"(\d+-\d+(?:\.\d+)?)\t(\d{1,9})-(\d{1,9})\t([^\t]*)\t?(.*)")
_VALUE = re.compile(r"(.*?)(?:(?<!\\)\[(\d+)\])?")
_SOURCE = re.compile(r"([\d.-]+)(?:\[(\d+)_(\d+)\])?")
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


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


class _Text:
    """A document's sentences so far. The last whole token ties the file's offsets to its own."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.sentence, self.sentence_start = "", 0
        self.found = self.stated = (0, 0)

    def add_sentence(self, sentence: str, start: int) -> None:
        gap = fit_gap(start - self.stated[1] - (len(self.sentence) - self.found[1]))
        self.parts.append(" " * gap + sentence)
        self.sentence_start += len(self.sentence) + gap
        self.sentence, self.found, self.stated = sentence, (0, 0), (start, start)

    def find(self, word: str, start: int, end: int, *, is_part: bool) -> Range:
        """Place a token, or a part of the last one."""
        edge = 0 if is_part else 1
        place = max(self.found[edge] + start - self.stated[edge], 0)
        if not self.sentence.startswith(word, place):
            near = self.sentence.find(word, self.found[edge], place + 2 * len(word) + 2)
            place, word = (near, word) if near >= 0 else (place, "")
        stop = place + (len(word) or end - start)
        if not place <= stop <= len(self.sentence):
            raise RelshiftError("this token lies outside its sentence's #Text.")
        if not is_part:
            self.found, self.stated = (place, stop), (start, end)
        return self.sentence_start + place, self.sentence_start + stop


def _read(path: Path, context: Context) -> Iterator[Record]:
    layers, tokens, text = _parse(path, context)
    record = Record(text, id=path.stem, where=str(path))
    builder = RecordBuilder(record, context)
    links = [layer for layer in layers if layer.kind == "RL" and not GRAMMAR.search(layer.name)]
    bases = {layer.features[-1].removeprefix("BT_") for layer in links}
    for layer in layers:
        if layer.kind == "SP" and (
            layer.name in bases or not (bases or GRAMMAR.search(layer.name))
        ):
            _add_spans(layer, tokens, builder)
    for layer, token in ((layer, token) for layer in links for token in tokens):
        base, context.where = layer.features[-1].removeprefix("BT_"), token.where
        sources = layer.read(token.cells, (layer.features[-1].casefold(),))
        labels = layer.read(token.cells, LABEL_FEATURES) if len(layer.features) > 1 else []
        for source, label in zip(sources, [*labels, *"*" * len(sources)], strict=False):
            if not (match := _SOURCE.fullmatch(source)):
                raise RelshiftError(f"{token.where}: {source!r} names no token.")
            head, tail = (
                (base, number if number and number != "0" else name)
                for name, number in ((match[1], match[2]), (token.name, match[3]))
            )
            builder.link(head, tail, _read_value(label)[0] or UNLABELLED)
    yield record


def _parse(path: Path, context: Context) -> tuple[list[_Layer], list[_Token], str]:
    layers: list[_Layer] = []
    tokens: list[_Token] = []
    text, pending = _Text(), []
    for number, line in enumerate(read_lines(path, context.encoding), 1):
        line, where = line.rstrip("\r\n"), f"{path}, line {number}"
        if match := re.match(r"#T_(SP|CH|RL)=(.*)", line):
            name, *features = match[2].strip().split("|")
            column = sum(len(layer.features) for layer in layers)
            layers.append(_Layer(match[1], name, list(filter(None, features)) or [""], column))
        elif line.startswith("#Text="):
            pending.append(_unescape(line.removeprefix("#Text=")))
        elif match := _TOKEN.fullmatch(line):
            name, start, end, word, cells = match.groups()
            with located(where):
                if pending:
                    text.add_sentence("\n".join(pending), int(start))
                place = text.find(_unescape(word), int(start), int(end), is_part="." in name)
            tokens.append(_Token(name, *place, cells.split("\t"), where))
            pending = []
        elif line.strip() and not line.startswith("#"):
            raise RelshiftError(f"{where}: expected a token, as '1-1<tab>0-4<tab>Orla<tab>...'.")
    return layers, tokens, "".join(text.parts)


def _add_spans(layer: _Layer, tokens: list[_Token], builder: RecordBuilder) -> None:
    entities = builder.record.entities
    for token in tokens:
        for label, number in map(_read_value, layer.read(token.cells, LABEL_FEATURES)):
            start, end = token.start, token.end
            if (known := builder.index.get((layer.name, number))) is not None and number:
                old = entities[known]
                entities[known] = old._replace(start=min(old.start, start), end=max(old.end, end))
            else:
                builder.add(
                    (layer.name, number or token.name), Entity(start, end, label or UNTYPED)
                )


def _read_value(value: str) -> tuple[str, str | None]:
    """A label, which is empty if it was not set, and the number of its span."""
    label, number = _VALUE.fullmatch(value).groups()  # type: ignore[union-attr]
    return "" if label == "*" else _unescape(label), number


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


FORMAT = Format("webanno", _read, annotators=True)
