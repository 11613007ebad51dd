"""A first look through the training data, and the reasons why it may be unusable."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab

from ...doc import Relation, set_pairs
from ...doc.facts import is_annotated
from ...errors import RelshiftError, suggest
from ...shift.priors import Priors, as_mapping, resolve_priors
from ..candidates import Candidates

_SAMPLE_SIZE = 8


@dataclass
class DataSummary:
    labels: set[str] = field(default_factory=set)
    type_pairs: set[tuple[str, str]] = field(default_factory=set)
    # The types of the candidates' arguments, after `entity_map`.
    entity_types: set[str] = field(default_factory=set)
    # A few examples that have candidates.
    sample: list[Example] = field(default_factory=list)
    annotated: bool = False
    has_arguments: bool = False


def summarise_examples(
    examples: Iterable[Example],
    find: Callable[[Example], Candidates],
    symmetric: Collection[str],
    get_gold: Callable[[Doc], Sequence[Relation]],
) -> DataSummary:
    summary = DataSummary()
    seen: set[str] = set()
    for example in examples:
        reference = example.reference
        summary.annotated |= is_annotated(reference)
        summary.has_arguments = summary.has_arguments or bool(reference.ents or reference.spans)
        summary.labels.update(relation.label for relation in get_gold(reference))
        summary.type_pairs |= get_type_pairs(get_gold(reference), symmetric)
        types = {span.label_ for span in chain(reference.ents, *reference.spans.values())}
        if len(summary.sample) == _SAMPLE_SIZE and types <= seen:
            continue
        if len((candidates := find(example)).batch.pairs):
            seen |= types
            summary.entity_types.update(candidates.types)
            summary.sample = [*summary.sample, example][:_SAMPLE_SIZE]
    return summary


def check_summary(summary: DataSummary, *, has_labels: bool, spans_key: str) -> None:
    """Refuse data that nothing can be learned from. With labels given, none at all will do."""
    if not has_labels and not summary.annotated:
        raise RelshiftError(
            "No training Doc has doc._.relations or doc._.facts. Assign them to each Example's "
            "reference, and save a DocBin with DocBin(store_user_data=True) or `relshift convert`."
        )
    if summary.annotated and not summary.has_arguments and not summary.sample:
        raise RelshiftError(
            "The training data has no entities, and so no candidate pairs. Set doc.ents, or "
            f"doc.spans['{spans_key}'], to the spans that relations join."
        )
    if summary.annotated and not summary.sample:
        raise RelshiftError(
            "The training data has no candidate pairs: no two entities are within the suggester's "
            "limits. Check its sentence_window, max_distance and type_pairs."
        )
    if not has_labels:
        raise RelshiftError(
            "The training data has no relations of the kind that this component learns. Facts need "
            "a fact_extractor, and relations between mentions any other."
        )


def check_symmetric(symmetric: Collection[str], labels: Collection[str]) -> None:
    for label in sorted(set(symmetric) - set(labels)):
        raise RelshiftError(
            f"symmetric_labels names '{label}', which is not in the training data. "
            + suggest(label, labels)
        )


def choose_fixed_counts(
    counted: Mapping[str, float], n_pairs: float, priors: Priors | None
) -> numpy.ndarray:
    """The label counts that a fixed bias is frozen at: those of the data, or some given priors."""
    counts = numpy.array(list(counted.values()))
    if priors is not None:
        counts = resolve_priors(as_mapping(priors, "priors"), list(counted), counts, "priors")
        counts = counts * max(n_pairs, 1 / counts[counts > 0].min())
    # As published, a label that was never seen counts as one.
    return numpy.where(counts > 0, counts, 1.0)


def get_type_pairs(
    relations: Iterable[Relation], symmetric: Collection[str]
) -> set[tuple[str, str]]:
    """The head and tail types that some relations join."""
    found = set()
    for relation in relations:
        types = relation.head.label_, relation.tail.label_
        found.update([types, types[::-1]] if relation.label in symmetric else [types])
    return found


def make_example(vocab: Vocab) -> Example:
    """An Example with one pair, from which a model can infer its shapes."""
    doc = Doc(vocab, words=["a", "b"])
    set_pairs(doc, [(doc[:1], doc[1:])])
    return Example(doc, doc)
