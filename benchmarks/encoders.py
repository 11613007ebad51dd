"""Accuracy, speed and size of the shipped configs, from one training run each."""

import argparse
import json
import time
import warnings
from pathlib import Path

import spacy
from common import ROOT, get_splits, make_parser, print_table, train
from semeval import score_examples
from studies.trim_vectors import trim_vectors

from benchmarks.studies import paper
from spacy_relshift.assembly.pipelines import choose_entities, predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.evaluation.scorer import score_relations

HEADER = ["Run", "Dev F1", "Test F1", "Official", "Entity F1", "Words/s", "MB", "Training CPU s"]


def get_model(args: argparse.Namespace, config: str, name: str) -> Path:
    splits = get_splits(args, name)
    overrides: dict[str, object] = {}
    if config == "vectors":
        overrides["paths.vectors"] = args.vectors
    elif config in paper.MODELS:
        overrides["paths.vectors"] = trimmed = args.runs / f"{name}-trimmed-vectors"
        if not trimmed.exists():
            trim_vectors(args.vectors, [splits.train, splits.dev, splits.test], trimmed)
    return train(args, config, splits, overrides=overrides)


def measure_speed(nlp: spacy.Language, corpus: Path) -> int:
    """Words for each second of CPU time, with tokens and (unless it finds them) entities given."""
    gold = choose_entities(nlp, None) == "gold"
    docs = [make_example(nlp, doc, gold_entities=gold).x for doc in read_corpus(corpus, nlp)]
    with warnings.catch_warnings(action="ignore"):
        nlp(docs[0].copy())
        start = time.process_time()
        n_words = sum(map(len, nlp.pipe(docs)))
    return round(n_words / (time.process_time() - start))


def describe(args: argparse.Namespace, model: Path, name: str) -> list[object]:
    nlp = spacy.load(model)
    entities = choose_entities(nlp, None)
    examples = list(predict_examples(nlp, read_corpus(get_splits(args, name).test, nlp), entities))
    weights = [path for pipe in nlp.pipe_names for path in (model / pipe).glob("*")]
    found = spacy.scorer.get_ner_prf(examples)["ents_f"] if entities == "predicted" else None
    return [
        model.parent.name,
        100.0 * nlp.meta["performance"]["rel_micro_f"],
        100.0 * score_relations(examples)["rel_micro_f"],
        100.0 * score_examples(examples) if name == "semeval" else "-",
        "-" if found is None else 100.0 * found,
        measure_speed(nlp, get_splits(args, "scierc").test),
        sum(path.stat().st_size for path in weights) / 1e6,
        round(json.loads((model.parent / "cost.json").read_text())["seconds"]),
    ]


def main() -> None:
    parser = make_parser(__doc__)
    configs = sorted(path.stem for path in (ROOT / "configs").glob("*.cfg"))
    parser.add_argument("--configs", nargs="+", choices=configs, required=True)
    parser.add_argument("--sets", nargs="+", default=["semeval"])
    parser.add_argument("--vectors", default="en_core_web_lg")
    args = parser.parse_args()

    runs = [(get_model(args, c, name), name) for name in args.sets for c in args.configs]
    print_table(HEADER, [describe(args, *run) for run in runs])


if __name__ == "__main__":
    main()
