"""Examples that have been through the extractor, as the arrays that `shift` works on."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import minibatch

from ...doc import pair_offsets
from ...doc.blocks import CANDIDATES, Header, get_blocks
from ...doc.facts import is_annotated
from ...errors import RelshiftError
from ...evaluation.matching import MentionMatch, Place, halve, match_example
from ...shift.adjustment import Layout, find_mirrors
from ...shift.sample import Sample
from ..refit import Refittable


class ScoredCorpus(NamedTuple):
    """
    header (Header): Describes the model. Its labels are the sample's columns.
    unseen (Counter): The gold relations whose label the model doesn't have.
    annotated (bool): Whether any reference Doc had `doc._.relations` assigned.
    references (list[Doc]): The reference Doc of each of the sample's sentences.
    unit (str): What those "sentences" are.
    """

    sample: Sample
    header: Header
    unseen: Counter[str]
    annotated: bool
    references: list[Doc]
    unit: str

    def require_labels(self, role: str) -> None:
        if not self.annotated:
            raise RelshiftError(
                f"No reference Doc in the {role} has doc._.relations. Assign them, () where there "
                "is none, and save a DocBin with store_user_data=True."
            )


class _Part(NamedTuple):
    labels: tuple[str, ...]
    scores: ndarray
    ends: ndarray
    sentences: list[int]
    gold: list[tuple[int, str]]
    spurious: list[bool]
    doc: Doc
    places: list[tuple[Any, ...]]


def collect_sample(
    examples: Iterable[Example], known_labels: Iterable[str] = (), extractor: Any = None
) -> ScoredCorpus:
    """Read the raw scores of each predicted Doc, and the correct labels from its reference.

    known_labels (Iterable[str]): Labels to add if the scores don't say which their model has.
    extractor (Any): The component that gave the scores. If it can be refitted, the sample gets its
        vectors too.
    """
    header: Header | None = None
    parts: list[_Part] = []
    n_gold: list[int] = []
    gold_labels: Counter[str] = Counter()
    annotated = False
    comparable: dict[str, bool] = {}
    references: list[Doc] = []
    for example in examples:
        annotated = annotated or is_annotated(example.reference)
        for _, block in get_blocks(example.predicted, CANDIDATES):
            header = _check_same_model(header, block["header"])
        match = match_example(example)
        comparable[match.unit] = comparable.get(match.unit) or match.is_comparable
        part = _read_example(match, n_gold, gold_labels)
        references += [example.reference] * (len(n_gold) - len(references))
        if part is not None:
            parts.append(part)
    if not all(comparable.values()):
        raise RelshiftError(
            "The data has facts of whole documents, and this pipeline finds relations between "
            "mentions that have no ids. Give `entities_from` a table of terms with ids, or train a "
            "pipeline on facts with `relshift train`."
        )
    if header is None or not parts:
        raise RelshiftError(
            "No predicted Doc has candidate pairs. Run the pipeline on each Example's predicted "
            "Doc first, with its entities: Example(nlp(doc), reference)."
        )

    model = header["model"]
    named = [*header["labels"], *(label for part in parts for label in part.labels)]
    labels = list(dict.fromkeys([*named, *(() if model and model["counts"] else known_labels)]))
    columns = {label: column for column, label in enumerate(labels)}
    bounds = numpy.cumsum([0, *(len(part.scores) for part in parts)])
    scores = numpy.zeros((bounds[-1], len(labels)))
    gold = numpy.zeros(scores.shape, dtype=bool)
    for part, start, end in zip(parts, bounds, bounds[1:], strict=False):
        scores[start:end, [columns[label] for label in part.labels]] = part.scores
        for row, label in part.gold:
            if label in columns:
                gold[start + row, columns[label]] = True
    # The best that a model can say of a relation that it doesn't know is that there is none.
    gold[:, 0] = ~gold.any(axis=1)

    layout = Layout(multilabel=bool(model and model["multilabel"]))
    if not layout.multilabel and header["dtype"] == "<f8":
        scores /= scores.sum(axis=1, keepdims=True)
    if model and model["symmetric"]:
        ends = numpy.concatenate(
            [p.ends + 2 * start for p, start in zip(parts, bounds, strict=False)]
        )
        symmetric = numpy.array([label in model["symmetric"] for label in labels])
        layout = layout._replace(symmetric=symmetric, mirror=find_mirrors(*ends.T))
    sentences = numpy.concatenate([part.sentences for part in parts])
    vectors = _read_vectors(extractor, parts) if isinstance(extractor, Refittable) else None
    spurious = numpy.concatenate([part.spurious for part in parts])
    totals = numpy.array(n_gold, dtype="float64")
    return ScoredCorpus(
        Sample(scores, gold, sentences, totals, layout, vectors, spurious),
        {**header, "labels": labels},
        Counter({label: n for label, n in gold_labels.items() if label not in columns}),
        annotated,
        references,
        min(comparable),
    )


def _read_vectors(extractor: Refittable, parts: list[_Part]) -> ndarray | None:
    """None if the extractor doesn't find the same pairs again, as when a later component has
    changed the entities."""
    vectors = []
    for batch in minibatch(parts, 64):
        candidates, found = extractor.encode([part.doc for part in batch])
        pairs = enumerate(candidates.iter_pairs())
        rows = {(doc, _name_pair(head, tail)): row for row, (doc, head, tail) in pairs}
        wanted = [(doc, place) for doc, part in enumerate(batch) for place in part.places]
        if not all(key in rows for key in wanted):
            return None
        vectors.append(found[[rows[key] for key in wanted]])
    return numpy.concatenate(vectors)


def _check_same_model(first: Header | None, header: Header) -> Header:
    if first is None or first is header:
        return header
    ours, theirs = first["model"], header["model"]
    if (ours and ours["counts"]) != (theirs and theirs["counts"]):
        raise RelshiftError("These Docs were scored by different models. Run one over all of them.")
    return first


def _read_example(
    match: MentionMatch, n_gold: list[int], gold_labels: Counter[str]
) -> _Part | None:
    """Read one Example's candidates, and add its sentences to `n_gold`."""
    numbers: dict[int, int] = {}

    def sentence_of(place: Place) -> int:
        if (unit := match.find_unit(place)) not in numbers:
            numbers[unit] = len(n_gold)
            n_gold.append(0)
        return numbers[unit]

    for place, label in sorted(match.gold):
        n_gold[sentence_of(place)] += 1
        gold_labels[label] += 1
    by_place = match.candidates
    if match.listed is not None:
        by_place = {place: found for place, found in by_place.items() if place in match.listed}
    if not by_place:
        return None
    rows = {place: row for row, place in enumerate(by_place)}
    orders = ((order, label) for p, label in match.gold for order in match.list_orders(p, label))
    gold = [(rows[place], label) for place, label in orders if place in rows]
    entities, sentences = match.list_gold_ends(), list(map(sentence_of, by_place))

    tables = [found["scores"] for found in by_place.values()]
    labels = tuple(dict.fromkeys(label for table in tables for label in table))
    scores = numpy.array([[table.get(label, 0.0) for label in labels] for table in tables])
    spans: dict[Any, int] = {}
    halves = list(map(halve, by_place))
    spurious = [not entities.issuperset(pair) for pair in halves]
    ends = [[spans.setdefault(end, len(spans)) for end in pair] for pair in halves]
    names = [_name_pair(found.head, found.tail) for found in by_place.values()]
    return _Part(labels, scores, numpy.array(ends), sentences, gold, spurious, match.doc, names)


def _name_pair(head: Span, tail: Span) -> tuple[Any, ...]:
    return *pair_offsets(head, tail), head.kb_id, tail.kb_id
