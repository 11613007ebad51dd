"""The component that makes a borrowed recogniser's entities look like those of the annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..doc.arguments import SPANS_KEY, SpanFinder, get_arguments, set_arguments
from ..doc.blocks import CANDIDATES, get_blocks
from ..doc.endings import POSSESSIVES, count_possessives, keeps_possessives
from ..saved import FORMAT_VERSION, OneFile, check_version
from .conventions import EDITS, MIN_EVIDENCE, Verdicts, apply_rules, judge_rules
from .origin import Origin
from .roles import ADAPTER

# The name of one that only drops possessives.
UNFITTED = "relshift_possessives"
# The name of the one that `calibrate` fits, which follows any other.
CALIBRATED = "relshift_conventions"

# A type is translated if this share of its entities overlap annotated ones.
_MIN_ANNOTATED_SHARE = 0.2

# For each of a recogniser's types, the annotated types that its entities overlap, or None.
Votes = dict[str, Counter[str | None]]


class EntityAdapter(OneFile):
    """Renames entity types, and moves boundaries.

    types (dict[str, str | None]): New names. None removes a type, and "*" stands for all others.
    words (dict[str, set[str]]): For each of EDITS, the cues that it applies to.
    keeps_listed (bool): Leave an entity with a pattern's or a term's id as it is. With no
        annotations to fit, a listed term such as "Parkinson's" is right.
    """

    file_name = "adapter.json"

    def __init__(self, name: str = ADAPTER) -> None:
        self.name = name
        self.types: dict[str, str | None] = {}
        self.words: dict[str, set[str]] = {edit: set() for edit in EDITS}
        self.keeps_listed = False

    def __call__(self, doc: Doc) -> Doc:
        origin, arguments = Origin(doc), get_arguments(doc)
        own = [self._is_final(span.label_) and origin.came_with(span) for span in arguments]
        is_rerun = any(own) and get_blocks(doc, CANDIDATES)
        spans, found = [], []
        for span, is_own in zip(arguments, own, strict=True):
            if is_own or (span.id and self.keeps_listed):
                spans.append(span)
            elif not is_rerun and (label := self.rename(span.label_)):
                found.append(retype(span, label))
        spans += apply_rules(sorted(found), self.words)
        if doc.spans.pop(SPANS_KEY, None) is None:
            spans = filter_spans(spans)
        set_arguments(doc, spans)
        return doc

    def _is_final(self, entity_type: str) -> bool:
        """Whether an entity of this type needs no adapting, if it came with the Doc."""
        return entity_type in self.types.values() or not {entity_type, "*"} & self.types.keys()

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
        votes: Votes = defaultdict(Counter)
        verdicts: Verdicts = Counter()
        possessives: Counter[str] = Counter()
        for doc, annotated in pairs:
            possessives += count_possessives(annotated)
            add_votes(votes, get_arguments(doc), annotated)
            verdicts.update(judge_rules(get_arguments(doc), annotated, any_word=True))
        self.types = {
            name: find_commonest(counts)[0]
            for name, counts in sorted(votes.items())
            if counts.total() - counts[None] >= max(min_share * counts.total(), 1)
        }
        self.words = {edit: set() for edit in EDITS}
        for (edit, cue, _), count in verdicts.items():
            if " " not in cue and count >= MIN_EVIDENCE and count > verdicts[edit, cue, False]:
                self.words[edit].add(cue)
        if not keeps_possessives(possessives):
            self.words["drop_last"] |= POSSESSIVES

    def describe(self) -> list[str]:
        """Say what it does, in a line for the types and one for each edit."""
        changed = {old: new for old, new in self.types.items() if old != new}
        types = [f"{old} becomes {new}" for old, new in changed.items() if new]
        if dropped := ["any other" if old == "*" else old for old in changed if not changed[old]]:
            types.append(f"dropped: {', '.join(dropped)}")
        lines = [f"Entity types: {'; '.join(types) or 'as found'}"]
        for edit, cues in self.words.items():
            shown = sorted(cue if " " in cue else f'"{cue}"' for cue in cues)
            lines += [f"{EDITS[edit]}: {'; '.join(shown)}"] * bool(cues)
        return lines

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        words = {edit: sorted(found) for edit, found in self.words.items()}
        saved = {"version": FORMAT_VERSION, "types": self.types, "words": words}
        saved["keeps_listed"] = self.keeps_listed
        return srsly.json_dumps(saved, indent=2).encode("utf8")

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "EntityAdapter":
        saved: Any = srsly.json_loads(data)
        check_version(saved, self.name)
        self.types = saved["types"]
        # A file that lacks the setting is from a release that went by the name.
        self.keeps_listed = saved.get("keeps_listed", UNFITTED in self.name)
        self.words = {edit: set(saved["words"].get(edit, ())) for edit in EDITS}
        return self


def add_votes(votes: Votes, found: Iterable[Span], annotated: Sequence[Span]) -> None:
    finder = SpanFinder((span.start_char, span.end_char) for span in annotated)
    for span in found:
        index = finder.find(span.start_char, span.end_char)
        votes[span.label_][None if index is None else annotated[index].label_] += 1


def find_commonest(counts: Counter[str | None]) -> tuple[str | None, int]:
    return next((item for item in counts.most_common() if item[0] is not None), (None, 0))


def retype(span: Span, label: str) -> Span:
    return Span(span.doc, span.start, span.end, label, kb_id=span.kb_id, span_id=span.id)


@Language.factory(ADAPTER, requires=["doc.ents"], assigns=["doc.ents"])
def make_entity_adapter(nlp: Language, name: str) -> EntityAdapter:
    """Make the component that adapts entities. The commands fit it."""
    return EntityAdapter(name)
