"""Discovery from pairs to scored clusters, with no files in sight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy
from sklearn.metrics import completeness_score
from sklearn.metrics.cluster import contingency_matrix

from ..errors import warn
from .clustering import K_MEANS_LEAVES, MAX_LEAVES, Clustering, cluster, leave_together, members_of
from .contexts import Contexts
from .features import Features, number
from .linkage import Criterion
from .metrics import flat_scores, hierarchical_f, node_counts
from .pairs import EntityPair
from .screening import find_echoes
from .summary import Cluster, as_text, mark_pair, name_type_pair, summarise

# Clustering is done again without the pairs of a sentence that fills a cluster.
_MAX_ATTEMPTS = 5
_MIN_TO_THIN = 100


class Tree(NamedTuple):
    """How some clusters merge: `merges` has SciPy's layout, and leaf 0 is cluster `first`."""

    title: str
    first: int
    merges: numpy.ndarray


@dataclass(frozen=True)
class Discovery:
    """What `discover` found.

    records (list[dict]): The lines of clusters.jsonl.
    clusters (list[Cluster]): A description of each cluster.
    scores (dict | None): With gold labels, the metrics of the "clusters" and of the baseline
        "entity_types", and "n_pairs", the number of pairs scored.
    notes (list[str]): How the clusters were made and their number chosen.
    trees (list[Tree]): One tree, or one for each entity-type pair.
    """

    records: list[dict[str, Any]]
    clusters: list[Cluster]
    scores: dict[str, Any] | None
    notes: list[str]
    trees: list[Tree]


def analyse(
    pairs: Sequence[EntityPair],
    contexts: Contexts,
    features: Features,
    *,
    n_clusters: int | None,
    by_types: bool,
    criterion: Criterion,
    seed: int,
    likely: numpy.ndarray | None,
) -> Discovery:
    """Cluster, describe and score pairs. The arguments are those of `discover`.

    likely (numpy.ndarray | None): Marks the pairs that `features` has rows for. The others make
        one last cluster. With None, no pair is ever set aside.
    """
    type_pairs = contexts.type_pairs()
    types = number(type_pairs)
    kept = numpy.arange(len(pairs)) if likely is None else numpy.flatnonzero(likely)
    sentences = contexts.number_sentences()
    groups = [numpy.arange(len(kept))]
    if by_types:
        groups = sorted(members_of(number(types[kept].tolist())), key=len, reverse=True)
    parts, aside = [], numpy.ones(len(pairs), dtype=bool)
    for rows in groups:
        for attempt in range(_MAX_ATTEMPTS):
            wanted = n_clusters
            if wanted and not by_types and len(rows) < len(pairs):
                wanted = max(wanted - 1, 1)
            is_whole = len(rows) == len(kept)
            part = features if is_whole else replace(features, rows=features.rows[rows])
            result = cluster(part, wanted, criterion=criterion, seed=seed)
            echoes = find_echoes(result.clusters, sentences[kept[rows]])
            last = likely is None or attempt == _MAX_ATTEMPTS - 1 or len(rows) < _MIN_TO_THIN
            if last or not echoes.any():
                break
            rows = rows[~echoes]
        parts.append((kept[rows], result))
        aside[kept[rows]] = False
    results = [result for _, result in parts]
    if aside.any():
        parts.append((numpy.flatnonzero(aside), leave_together(int(aside.sum()))))

    clusters, typicality = numpy.empty(len(pairs), dtype=int), numpy.empty(len(pairs))
    trees, first = [], 0
    for members, result in parts:
        clusters[members], typicality[members] = first + result.clusters, result.typicality
        title = name_type_pair(*type_pairs[members[0]]) if by_types else ""
        if not aside[members[0]]:
            trees.append(Tree(title, first, result.top))
        first += len(result.top) + 1
    if not by_types and first < (n_clusters or min(2, len(pairs))):
        warn(
            f"The {len(pairs):,} pairs make only {first} cluster{'s' * (first > 1)}, because their "
            "contexts are empty or identical to this representation. Try another, or more text."
        )
    gold = [pair.gold for pair in pairs]
    notes = [*_explain(results, n_clusters, by_types), *_advise(clusters, types, aside)]
    return Discovery(
        _records(pairs, contexts, clusters),
        summarise(contexts, clusters, typicality, gold, aside),
        _score(gold, types, clusters, parts),
        notes,
        trees,
    )


def _records(
    pairs: Sequence[EntityPair], contexts: Contexts, clusters: numpy.ndarray
) -> list[dict[str, Any]]:
    records = []
    for index, pair in enumerate(pairs):
        head, tail = (
            {"start": s.start_char, "end": s.end_char, "label": s.label_, "text": s.text}
            for s in (pair.head, pair.tail)
        )
        record = {"doc": pair.doc, "head": head, "tail": tail, "cluster": int(clusters[index])}
        example = as_text(mark_pair(contexts.sentence(index), pair.head, pair.tail))
        records.append({**record, "reversed": False, "example": example})
        if pair.both_orders:
            records.append({**record, "head": tail, "tail": head, "reversed": True})
    return records


def _score(
    gold: Sequence[tuple[str, ...]],
    types: numpy.ndarray,
    clusters: numpy.ndarray,
    parts: Sequence[tuple[numpy.ndarray, Clustering]],
) -> dict[str, Any] | None:
    # A pair with no relation may be a negative or may be unannotated, so it is not scored.
    labelled = numpy.array([bool(labels) for labels in gold])
    if not labelled.any():
        return None
    all_classes = numpy.full(len(gold), -1)
    all_classes[labelled] = classes = number(labels for labels in gold if labels)
    n_classes = classes.max() + 1
    forest = (
        node_counts(all_classes[members][kept], result.leaves[kept], result.tree, n_classes)
        for members, result in parts
        for kept in [labelled[members]]
    )
    by_type = contingency_matrix(types[labelled], classes)
    return {
        "n_pairs": len(classes),
        "clusters": {
            "hierarchical_f": hierarchical_f(classes, forest),
            **flat_scores(classes, clusters[labelled]),
        },
        "entity_types": {
            "hierarchical_f": hierarchical_f(classes, [by_type]),
            **flat_scores(classes, types[labelled]),
        },
    }


def _explain(results: list[Clustering], n_clusters: int | None, by_types: bool) -> Iterator[str]:
    if by_types:
        limit = f", into at most {n_clusters} clusters" if n_clusters else ""
        yield f"Each of the {len(results)} entity-type pairs was clustered apart{limit}."
    if any(result.used_k_means for result in results):
        yield (
            f"There are more than {MAX_LEAVES:,} distinct contexts, so mini-batch k-means put them "
            f"in up to {K_MEANS_LEAVES:,} groups, and the tree was built on those."
        )
    if any(result.silhouette is not None for result in results):
        value = "" if by_types else f" ({results[0].silhouette:.2f})"
        yield (
            "The number of clusters was chosen by cutting the tree where the mean silhouette is "
            f"highest{value}, after a small penalty for more clusters. Set it with `clusters`."
        )


def _advise(clusters: numpy.ndarray, types: numpy.ndarray, aside: numpy.ndarray) -> Iterator[str]:
    if aside.any():
        yield (
            f"{aside.sum():,} pairs were set aside as cluster {clusters.max()}: they are far "
            "apart, items of one list, or would have filled a cluster from one sentence. Most are "
            "not related. `all_pairs` clusters them too."
        )
    clusters, types = clusters[~aside], types[~aside]
    if types.any() and clusters.any() and completeness_score(types, clusters) >= 0.95:
        yield (
            "The clusters mostly follow the entity types. To tell apart relations between the same "
            "types, ask for more `clusters`, or give `by_types`."
        )
