"""The page of `evaluate --report`: the sentences with errors, gold beside predicted."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training import Example

from ...doc import Relation, get_relations, set_relations
from ...doc.arguments import SPANS_KEY, get_arguments
from ...doc.facts import place_facts
from ...doc.identity import UNLINKED, Identities
from ...doc.names import is_anaphor
from ...evaluation.causes import CAUSES, Error
from ...output.escaping import xml_text
from ...output.html import write_page
from ...output.rows import sentence_bounds
from ...output.visualiser import render_each

MAX_PASSAGES = 1000
_WIDTH = 560
# The most tokens to show on each side of an error, where sentences are not marked.
_CONTEXT = 60

# The stretches of text that a passage shows, as character offsets.
_Place = tuple[tuple[int, int], ...]


def write_report(
    path: Path,
    examples: Sequence[Example],
    errors: Sequence[list[Error]],
    metrics: dict[str, Any],
    title: str = "Errors",
) -> None:
    """errors (Sequence[list[Error]]): Those of each Example."""
    chosen = _choose([_group(e.predicted, own) for e, own in zip(examples, errors, strict=True)])
    passages = [p for index, places in chosen.items() for p in _cut(examples[index], places)]
    docs = [doc for passage in passages for doc in passage["docs"]]
    pictures = iter(render_each(docs, [False, True] * len(passages), width=_WIDTH))
    for passage in passages:
        passage.update(gold=next(pictures), predicted=next(pictures))
    shown = [error for passage in passages for error in passage["errors"]]
    write_page(
        path,
        "errors.html",
        title=title,
        metrics=metrics,
        advice=CAUSES,
        passages=passages,
        n_left_out=sum(map(len, errors)) - len(shown),
        labels=sorted({label for error in shown for label in error["labels"]}),
    )


def _group(doc: Doc, errors: list[Error]) -> dict[_Place, list[Error]]:
    bounds = sentence_bounds(doc) if errors else []
    places = defaultdict(list)
    for error in errors:
        places[_find_place(error.relation, doc, bounds)].append(error)
    return places


def _choose(groups: list[dict[_Place, list[Error]]]) -> dict[int, dict[_Place, list[Error]]]:
    """The passages to show, by Example. Causes and labels take turns, so rare ones are kept."""
    seen: Counter[str | tuple[str, str]] = Counter()
    turns = {}
    for index, places in enumerate(groups):
        for place, errors in sorted(places.items()):
            kinds = {(error.cause, error.relation.label) for error in errors}
            turns[index, place] = min((seen[kind], seen[kind[0]]) for kind in kinds)
            seen.update([*kinds, *(cause for cause, _ in kinds)])
    chosen: dict[int, dict[_Place, list[Error]]] = defaultdict(dict)
    for index, place in sorted(sorted(turns, key=turns.__getitem__)[:MAX_PASSAGES]):
        chosen[index][place] = groups[index][place]
    return chosen


class _Excerpts:
    """Cuts passages from a Doc. `Span.as_doc` would go through the whole Doc for each."""

    def __init__(self, doc: Doc, relations: Iterable[Relation]) -> None:
        self.doc = doc
        self.identities = Identities(doc)
        self.spans: dict[int, list[Span]] = defaultdict(list)
        for span in get_arguments(doc):
            self.spans[span.start].append(span)
        self.relations: dict[tuple[int, int], list[Relation]] = defaultdict(list)
        for relation in relations:
            self.relations[relation.head.start, relation.tail.start].append(relation)
        self.starts = {start for pair in self.relations for start in pair}

    def cut(self, place: _Place) -> Doc:
        words: list[tuple[str, bool, bool]] = []
        moved: dict[int, int] = {}
        for part in place:
            words += [("…", True, False)] * bool(words)
            for token in self.doc.char_span(*part, alignment_mode="expand") or ():
                moved[token.i] = len(words)
                words.append((token.text, bool(token.whitespace_), bool(token.is_sent_start)))
        texts, spaces, starts = ([word[column] for word in words] for column in range(3))
        doc = Doc(self.doc.vocab, texts, spaces, sent_starts=starts)  # type: ignore[arg-type]

        def move(span: Span) -> Span | None:
            if span.end - 1 not in moved:
                return None
            # The id takes along the name, which may lie outside the passage.
            kb_id = UNLINKED + self.identities.get_names(span)[0] if span.kb_id else ""
            return Span(doc, moved[span.start], moved[span.end - 1] + 1, span.label, kb_id=kb_id)

        doc.spans[SPANS_KEY] = [
            new for i in moved for s in self.spans.get(i, ()) if (new := move(s))
        ]
        relations = []
        for pair in product([i for i in moved if i in self.starts], repeat=2):
            for old in self.relations.get(pair, ()):  # type: ignore[arg-type]
                if (head := move(old.head)) and (tail := move(old.tail)):
                    relations.append(Relation(head, tail, old.label, old.score))
                    relations[-1]["model"] = old.get("model")
        set_relations(doc, relations)
        return doc


def _cut(example: Example, places: dict[_Place, list[Error]]) -> Iterator[dict[str, Any]]:
    doc, reference = example.predicted, example.reference
    gold = get_relations(reference) or place_facts(reference)
    sides = _Excerpts(reference, gold), _Excerpts(doc, get_relations(doc))
    for place, found in places.items():
        docs = [side.cut(place) for side in sides]
        yield {
            "name": xml_text(str(reference.user_data.get("id", ""))),
            "docs": docs,
            "text": xml_text(" ".join(docs[0].text.split())),
            "errors": [
                {
                    "cause": error.cause,
                    "labels": sorted({r.label for r in (error.gold, error.predicted) if r}),
                    "gold": _describe(error.gold),
                    "predicted": _describe(error.predicted),
                }
                for error in found
            ],
        }


def _find_place(relation: Relation, doc: Doc, bounds: list[int]) -> _Place:
    """The sentences of the two arguments, with the text between them if that is short."""
    parts = []
    for end in (relation.head, relation.tail):
        # A fact about an entity that is never mentioned is shown at the start.
        span = doc.char_span(end.start_char, end.end_char, alignment_mode="expand") or doc[:1]
        start = max(bounds[bisect_right(bounds, span.start) - 1], span.start - _CONTEXT)
        parts.append((start, min(bounds[bisect_left(bounds, span.end)], span.end + _CONTEXT)))
    first, second = parts = sorted(parts)
    if second[0] - first[1] <= _CONTEXT:
        parts = [(first[0], max(first[1], second[1]))]
    return tuple((doc[start:end].start_char, doc[start:end].end_char) for start, end in parts)


def _describe(relation: Relation | None) -> str:
    if relation is None:
        return "nothing"
    head, tail = (
        f"{name if is_anaphor(span) else span.text} "
        f"({', '.join(filter(None, (span.label_, span.kb_id_)))})"
        for span, name in ((relation.head, relation.head_name), (relation.tail, relation.tail_name))
    )
    return xml_text(f"{head} → {relation.label} → {tail}")
