"""The paper's synthetic study: train on ever more shifted label shares, and test on one set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy
import spacy
import srsly
from numpy import ndarray
from spacy.tokens import Doc, Span
from spacy.util import load_config

from spacy_relshift.assembly.pipelines import predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.doc import (
    NO_RELATION,
    get_pairs,
    get_relations,
    pair_offsets,
    set_pairs,
    set_relations,
)
from spacy_relshift.errors import RelshiftError
from spacy_relshift.output.figures import (
    COLOURS,
    add_legend,
    check_figure_path,
    make_figure,
    save_figure,
)
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.shift.protocol import UNADJUSTED
from spacy_relshift.workflows.evaluate.protocol import run_protocol

from .label_shares import draw_stratified, interpolate_priors
from .runs import fingerprint, train_once

if TYPE_CHECKING:
    from matplotlib.figure import Figure

METHODS = ("ba-set", "auto")


class _Instance(NamedTuple):
    doc: int
    head: Span
    tail: Span
    label: str


def study_synthetic_shift(
    configs: Sequence[Path],
    train_path: Path,
    dev_path: Path,
    test_path: Path,
    output: Path,
    *,
    size: int = 10_000,
    n_draws: int = 100,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
) -> list[dict[str, Any]]:
    """Train each config on S0 to S5, and score it by the paper's protocol.

    output (Path): Gets results.json, f1.svg and the models, which a rerun reuses.
    size (int): The number of pairs in each training set. Dev sets are shifted alike.
    overrides (Mapping[str, Any] | None): Config settings for every training run.
    RETURNS (list[dict[str, Any]]): For each config and degree, the total variation `distance`
        from the training priors and the protocol's `outcomes`.
    """
    check_figure_path(output / "f1.svg")
    overrides = {"system.seed": seed, **(overrides or {})}
    vocab_source = spacy.blank(load_config(configs[0], overrides)["nlp"]["lang"])
    docs = {
        part: list(read_corpus(path, vocab_source, require_relations=True))
        for part, path in (("train", train_path), ("dev", dev_path))
    }
    instances = {part: list(_list_instances(part_docs)) for part, part_docs in docs.items()}
    labels = sorted({instance.label for instance in instances["train"]})
    if len(labels) < 2 or not instances["dev"]:
        raise RelshiftError("The study needs pairs with two or more labels, and a dev set.")
    instances["dev"] = [instance for instance in instances["dev"] if instance.label in labels]
    numbers = {
        part: numpy.array([labels.index(instance.label) for instance in found])
        for part, found in instances.items()
    }
    sizes = {"train": size, "dev": len(instances["dev"])}
    priors = numpy.bincount(numbers["train"]) / len(numbers["train"])

    rng = numpy.random.default_rng(seed)
    results = []
    for degree, shares in enumerate(interpolate_priors(priors, rng)):
        paths = {f"paths.{part}": str(output / f"S{degree}" / f"{part}.spacy") for part in docs}
        for part, path in zip(docs, paths.values(), strict=True):
            times = draw_stratified(numbers[part], shares, sizes[part], rng)
            write_corpus(_repeat_instances(docs[part], instances[part], times), path)
        for config in configs:
            key = fingerprint([config, train_path, dev_path], [size, overrides])
            folder = output / f"S{degree}" / f"{config.stem}-{key}"
            nlp = train_once(config.read_text(encoding="utf8"), folder, {**overrides, **paths})
            examples = predict_examples(nlp, read_corpus(test_path, nlp), "gold")
            protocol = run_protocol(nlp, examples, n_draws=n_draws, methods=METHODS, seed=seed)
            distance = float(numpy.abs(shares - priors).sum() / 2)
            outcomes = asdict(protocol)["outcomes"]
            results.append(
                {
                    "config": config.stem,
                    "degree": degree,
                    "distance": distance,
                    "outcomes": outcomes,
                }
            )
    srsly.write_json(output / "results.json", results)
    save_figure(_plot(results), output / "f1.svg")
    return results


def _list_instances(docs: Sequence[Doc]) -> Iterator[_Instance]:
    """Every candidate pair, once for each of its labels, as the paper's neural models have it."""
    suggester = PairSuggester()
    for index, doc in enumerate(docs):
        gold: dict[tuple[int, ...], list[str]] = {}
        for relation in get_relations(doc):
            gold.setdefault(pair_offsets(relation.head, relation.tail), []).append(relation.label)
        pairs = get_pairs(doc)
        for head, tail in suggester(doc) if pairs is None else ((p.head, p.tail) for p in pairs):
            for label in gold.get(pair_offsets(head, tail), [NO_RELATION]):
                yield _Instance(index, head, tail, label)


def _repeat_instances(
    docs: Sequence[Doc], instances: Sequence[_Instance], times: ndarray
) -> Iterator[Doc]:
    """Copy each Doc as often as its most drawn pair, with just the drawn pairs annotated."""
    copies: dict[tuple[int, int], list[_Instance]] = {}
    for instance, count in zip(instances, times.tolist(), strict=True):
        for copy in range(count):
            copies.setdefault((copy, instance.doc), []).append(instance)
    for (_, index), drawn in sorted(copies.items()):
        doc = docs[index].copy()
        set_pairs(doc, [(instance.head, instance.tail) for instance in drawn])
        set_relations(doc, [instance[1:] for instance in drawn if instance.label != NO_RELATION])
        yield doc


def _plot(results: Sequence[Mapping[str, Any]]) -> "Figure":
    figure, (axes,) = make_figure(7.5, 4.2)
    lines, names = [], []
    configs = dict.fromkeys(result["config"] for result in results)
    for number, config in enumerate(configs):
        own = [result for result in results if result["config"] == config]
        for method, style in zip((UNADJUSTED, *METHODS), ("o--", "s:", "o-"), strict=True):
            f1 = [100 * result["outcomes"][method]["f1"] for result in own]
            lines += axes.plot(f1, style, color=COLOURS[number % len(COLOURS)], markersize=4)
            names.append(f"{config}, {method}")
    axes.set_xticks(range(len(own)), [f"S{r['degree']}\n{r['distance']:.2f}" for r in own])
    axes.set(xlabel="Training set, and its total variation from the original", ylabel="Micro-F1")
    add_legend(axes, lines, names, handlelength=3)
    return figure
