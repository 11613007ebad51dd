"""The component that makes a borrowed recogniser's entities look like those of the annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..doc.arguments import SPANS_KEY, SpanFinder, get_arguments, set_arguments
from ..doc.blocks import CANDIDATES, get_blocks
from ..internals import Arrivals
from .saved import FORMAT_VERSION, check_version

FACTORY = "relshift_entity_adapter"
# The name of one that only drops possessives.
UNFITTED = "relshift_possessives"
EDITS = ("drop_first", "drop_last", "add_before", "add_after")
POSSESSIVES = frozenset(("'s", "’s", "'", "’"))

# A type is translated if this share of its entities overlap annotated ones.
_MIN_ANNOTATED_SHARE = 0.2
_MIN_EVIDENCE = 2
_MAX_EDITS = 3


class EntityAdapter:
    """Renames entity types, and moves boundaries by a word.

    types (dict[str, str | None]): New names. None removes a type, and "*" stands for all others.
    words (dict[str, set[str]]): For each of EDITS, the lower-case words that it applies to.
    """

    def __init__(self, name: str = FACTORY) -> None:
        self.name = name
        self.types: dict[str, str | None] = {}
        self.words: dict[str, set[str]] = {edit: set() for edit in EDITS}
        self._arrivals = Arrivals()

    def __call__(self, doc: Doc) -> Doc:
        arrival, outputs = self._arrivals.get(doc), self.types.values()
        # An entity that came with the Doc, and has a type of the annotations, needs no adapting.
        given = (arrival and arrival.entities) or ()
        own = {entity for entity in given if entity[2] in outputs or not outputs}
        is_rerun = own and get_blocks(doc, CANDIDATES)
        spans = []
        for span in get_arguments(doc):
            # With no annotations to fit, a listed term such as "Parkinson's" is right as it is.
            if (span.start, span.end, span.label_) in own or (span.id and UNFITTED in self.name):
                spans.append(span)
            elif not is_rerun and (label := self.rename(span.label_)):
                spans.append(Span(doc, *self._move(span), label, kb_id=span.kb_id, span_id=span.id))
        if doc.spans.pop(SPANS_KEY, None) is None:
            spans = filter_spans(spans)
        set_arguments(doc, spans)
        return doc

    def rename(self, entity_type: str) -> str | None:
        return self.types.get(entity_type, self.types.get("*", entity_type))

    def fit(
        self,
        pairs: Iterable[tuple[Doc, Sequence[Span]]],
        *,
        min_share: float = _MIN_ANNOTATED_SHARE,
    ) -> None:
        """Learn from Docs that the recogniser has been through, and their annotated entities.

        min_share (float): Lower it if the annotations leave many true entities out.
        """
        totals: Counter[str] = Counter()
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        helps: dict[bool, Counter[tuple[str, str]]] = {True: Counter(), False: Counter()}
        for doc, annotated in pairs:
            finder = SpanFinder((span.start_char, span.end_char) for span in annotated)
            for span in get_arguments(doc):
                totals[span.label_] += 1
                if (index := finder.find(span.start_char, span.end_char)) is not None:
                    votes[span.label_][annotated[index].label_] += 1
                    for edit, word, helped in _judge_edits(span, annotated[index]):
                        helps[helped][edit, word] += 1
        self.types = {
            name: counts.most_common(1)[0][0]
            for name, counts in sorted(votes.items())
            if counts.total() >= min_share * totals[name]
        }
        self.words = {edit: set() for edit in EDITS}
        for (edit, word), count in helps[True].items():
            if count >= _MIN_EVIDENCE and count > helps[False][edit, word]:
                self.words[edit].add(word)
        kept, dropped = (sum(helps[x]["drop_last", w] for w in POSSESSIVES) for x in (False, True))
        if kept < max(_MIN_EVIDENCE, dropped):
            self.words["drop_last"] |= POSSESSIVES

    def describe(self) -> list[str]:
        """Say what it does, in a line for the types and one for the boundaries."""
        types = ", ".join(f"{old}={new}" for old, new in self.types.items())
        edits = [f"{edit.replace('_', ' ')} {sorted(w)}" for edit, w in self.words.items() if w]
        return [f"Entity types: {types}", f"Entity boundaries: {'; '.join(edits) or 'as found'}"]

    def _move(self, span: Span) -> tuple[int, int]:
        doc, start, end = span.doc, span.start, span.end
        for _ in range(_MAX_EDITS):
            if end - start > 1 and doc[start].lower_ in self.words["drop_first"]:
                start += 1
            elif 0 < start <= span.start and doc[start - 1].lower_ in self.words["add_before"]:
                start -= 1
            if end - start > 1 and doc[end - 1].lower_ in self.words["drop_last"]:
                end -= 1
            elif span.end <= end < len(doc) and doc[end].lower_ in self.words["add_after"]:
                end += 1
        return start, end

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        words = {edit: sorted(found) for edit, found in self.words.items()}
        saved = {"version": FORMAT_VERSION, "types": self.types, "words": words}
        return srsly.json_dumps(saved, indent=2).encode("utf8")

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "EntityAdapter":
        saved: Any = srsly.json_loads(data)
        check_version(saved, self.name)
        self.types, self.words = saved["types"], {k: set(v) for k, v in saved["words"].items()}
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, "adapter.json").write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "EntityAdapter":
        return self.from_bytes(Path(path, "adapter.json").read_bytes())


def _judge_edits(found: Span, gold: Span) -> Iterator[tuple[str, str, bool]]:
    """YIELDS (tuple): Each possible edit, its word, and whether the annotation agrees with it."""
    doc = found.doc

    def is_annotated(index: int) -> bool:
        return gold.start_char <= doc[index].idx < gold.end_char

    if len(found) > 1:
        yield "drop_first", found[0].lower_, not is_annotated(found.start)
        yield "drop_last", found[-1].lower_, not is_annotated(found.end - 1)
    if found.start:
        yield "add_before", doc[found.start - 1].lower_, is_annotated(found.start - 1)
    if found.end < len(doc):
        yield "add_after", doc[found.end].lower_, is_annotated(found.end)


@Language.factory(FACTORY, requires=["doc.ents"], assigns=["doc.ents"])
def make_entity_adapter(nlp: Language, name: str) -> EntityAdapter:
    """Make the component that adapts entities. The commands fit it."""
    return EntityAdapter(name)
