"""What `auto` gains or loses for some pipelines, over random samples of 20 and 80 test sentences.

Each of RUNS is DATA_SET:MODEL. MODEL is a config or a preset, which is trained, or a pipeline's
folder. `:verified` adds the data set's schema. With `:predicted`, the entities are the pipeline's
own or, if it finds none, those of the `fast` preset, trained on the same data. The ready model,
as in conll04:en or fire:en, reads strings, and is scored on the labels that the data set has too.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path

import numpy
import spacy
from common import (
    Splits,
    get_splits,
    make_parser,
    print_table,
    remembering,
    score_typed_pairs,
    train,
)
from plain_text import score_baseline, train_preset
from zero_shot import add_verifier

from spacy_relshift.assembly.finders import add_entity_finder
from spacy_relshift.assembly.pipelines import predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.entities.roles import get_entity_finders, get_extractor
from spacy_relshift.pipeline.fitting.fits import make_setup
from spacy_relshift.pipeline.fitting.samples import ScoredCorpus, collect_sample
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.sample import f1_score
from spacy_relshift.workflows.calibrate import reset_adjuster

SIZES = (20, 80)
# For each data set, the ready model's name for a label, and whether that points the other way.
READY_LABELS = {
    "conll04": {
        "Work_For": ("works_for", False),
        "OrgBased_In": ("based_in", False),
        "Live_In": ("lives_in", False),
        "Located_In": ("located_in", False),
    },
    "fire": {
        "Employeeof": ("works_for", False),
        "Subsidiaryof": ("owns", True),
        "Productof": ("makes", True),
    },
}


def get_pipeline(args: argparse.Namespace, splits: Splits, model: str, seed: int) -> spacy.Language:
    if Path(model).is_dir():
        return spacy.load(model)
    if model in ("fast", "accurate"):
        return spacy.load(train_preset(args, splits.name, model, seed))
    overrides = {"paths.vectors": args.vectors} if model == "vectors" else {}
    return spacy.load(train(args, model, splits, seed, overrides))


def score_ready(splits: Splits) -> ScoredCorpus:
    nlp, names = spacy.load("spacy_relshift"), READY_LABELS[splits.name]
    docs = list(read_corpus(splits.test, nlp))
    for doc in docs:
        kept = ((r.head, r.tail, *names[r.label]) for r in doc._.relations if r.label in names)
        doc._.relations = [(b, a, new) if turn else (a, b, new) for a, b, new, turn in kept]
    collected = collect_sample(
        predict_examples(nlp, docs, "predicted"), extractor=get_extractor(nlp)
    )
    # Otherwise most of the gain would come from silencing the labels that were not annotated.
    scores, labels = collected.sample.scores, collected.header["labels"]
    scores[:, ~numpy.isin(labels, [new for new, _ in names.values()])] = 0
    scores[:, 0] = (1 - scores).prod(axis=1)
    return collected


def measure(args: argparse.Namespace, run: str, seed: int) -> numpy.ndarray:
    """RETURNS (ndarray): (len(SIZES), n_draws, 2) F1 on the other sentences, before and after."""
    name, model, *flags = run.split(":")
    splits = get_splits(args, name)
    if model == "en":
        return compare_draws(score_ready(splits), {}, args.draws, seed)
    nlp = get_pipeline(args, splits, model, seed)
    entities = "predicted" if "predicted" in flags else "gold"
    if entities == "predicted" and not get_entity_finders(nlp):
        add_entity_finder(nlp, get_pipeline(args, splits, "fast", seed))
    verified = "verified" in flags
    with remembering(args, add_verifier(nlp, name)) if verified else nullcontext():
        settings = reset_adjuster(nlp).settings
        examples = predict_examples(nlp, read_corpus(splits.test, nlp), entities)
        collected = collect_sample(examples, extractor=get_extractor(nlp))
    return compare_draws(collected, settings, args.draws, seed)


def compare_draws(collected: ScoredCorpus, settings: dict, draws: int, seed: int) -> numpy.ndarray:
    data, setup = collected.sample, make_setup(collected, settings)
    rng, scores = numpy.random.default_rng(seed), []
    for size in SIZES:
        for _ in range(draws):
            drawn = rng.permutation(data.n_sentences) < size
            fitted = METHODS["auto"](data.take(drawn), setup).adjustment
            rest = data.take(~drawn)
            scores.append([f1_score(rest.tally(a).sum(axis=0)) for a in (setup.base, fitted)])
    return 100 * numpy.array(scores).reshape(len(SIZES), draws, 2)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("names", nargs="+", metavar="RUNS")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--vectors", default="en_core_web_lg", help="for the `vectors` config")
    args = parser.parse_args()
    rows, baselines = [], {}
    for run in args.names:
        scores = numpy.concatenate([measure(args, run, seed) for seed in range(args.seeds)], axis=1)
        name, model, *flags = run.split(":")
        score = score_baseline if "predicted" in flags or model == "en" else score_typed_pairs
        if (name, score) not in baselines:
            splits = get_splits(args, name)
            baselines[name, score] = score(splits.train, splits.test)
        rows.append([run[-60:], baselines[name, score], float(scores[..., 0].mean())])
        for before, after in scores.transpose(0, 2, 1):
            change = after - before
            rows[-1] += [
                float(after.mean()),
                f"{change.mean():+.1f}",
                f"{(change < -2).mean():.0%}",
            ]
    by_size = [f"{title} {size}" for size in SIZES for title in ("F1", "Change", "Lose 2")]
    print_table(["Run", "Baseline", "Before", *by_size], rows)


if __name__ == "__main__":
    main()
