"""The label shift methods on default.cfg: F1 by the paper's protocol, the curve over sample sizes,
and the error of the estimates without labels."""

import argparse
from collections.abc import Iterator, Sequence

import numpy
import spacy
from common import get_splits, make_parser, predict, print_table, score_typed_pairs, train
from studies.label_shares import draw_stratified

from spacy_relshift.entities.roles import get_extractor
from spacy_relshift.pipeline.fitting.fits import make_setup
from spacy_relshift.pipeline.fitting.samples import ScoredCorpus, collect_sample
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.sample import Sample
from spacy_relshift.workflows.evaluate.protocol import run_protocol

Run = tuple[spacy.Language, ScoredCorpus]


def score_test_set(args: argparse.Namespace, name: str) -> Iterator[Run]:
    splits = get_splits(args, name)
    for seed in range(args.seeds):
        nlp = spacy.load(train(args, "default", splits, seed))
        yield nlp, collect_sample(predict(nlp, splits.test), extractor=get_extractor(nlp))


def mean_f1(runs: Sequence[Run], share: float, draws: int, methods=None) -> dict[str, float]:
    protocols = [
        run_protocol(nlp, collected, share=share, n_draws=draws, methods=methods, seed=seed)
        for seed, (nlp, collected) in enumerate(runs)
    ]
    return {
        method: 100 * float(numpy.mean([protocol.outcomes[method].f1 for protocol in protocols]))
        for method in protocols[0].outcomes
    }


def compare(args: argparse.Namespace) -> None:
    for name in args.sets:
        runs = list(score_test_set(args, name))
        sample = runs[0][1].sample
        print(f"{name}: {sample.n_sentences} sentences, {len(sample.gold):,} pairs")
        splits = get_splits(args, name)
        print(f"Every pair of the right types: {score_typed_pairs(splits.train, splits.test):.1f}")
        print_table(["Method", "F1"], mean_f1(runs, 0.2, args.draws).items())


def curve(args: argparse.Namespace) -> None:
    runs = list(score_test_set(args, "nyt"))
    rows = []
    for size in (5, 10, 20, 40, 80, 160):
        share = size / runs[0][1].sample.n_sentences
        f1 = mean_f1(runs, share, args.draws, ["auto", "refit", "shrunk-priors", "ba-set"])
        raw = f1.pop("unadjusted")
        rows.append([size, *(value - raw for value in f1.values())])
    print_table(["NYT sentences", *(f"Gain, {method}" for method in f1)], rows)


def unlabelled(args: argparse.Namespace) -> None:
    """Resample SemEval's test pairs to random label shares, and estimate those."""
    rng = numpy.random.default_rng(0)
    errors: dict[str, list[float]] = {"training priors": [], "em": [], "bbse": []}
    for nlp, collected in score_test_set(args, "semeval"):
        setup = make_setup(collected, {}, nlp.get_pipe("relation_extractor").cfg["held_out"])
        scores, gold = collected.sample.scores, collected.sample.gold
        for shares in rng.dirichlet(10 * setup.source, args.draws):
            times = draw_stratified(gold.argmax(axis=1), shares, 2000, rng)
            rows = numpy.arange(len(gold)).repeat(times)
            sample = Sample(scores[rows], gold[rows], rows, collected.sample.n_gold)
            for name, found in errors.items():
                fit = METHODS[name](sample, setup) if name in METHODS else None
                estimate = fit.adjustment.target if fit else setup.source
                found.append(numpy.abs(estimate - sample.gold.mean(axis=0)).sum())
    rows = [[name, f"{numpy.mean(found):.3f}"] for name, found in errors.items()]
    print_table(["Estimate", "L1 error"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (compare, curve, unlabelled)}
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", default=["nyt", "pgr", "conll04", "scierc"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--draws", type=int, default=40)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
