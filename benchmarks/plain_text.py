"""Test micro-F1 from plain strings, for pipelines that `relshift train` made with no options."""

import argparse
import json
import random
import time
from pathlib import Path
from statistics import mean

import spacy
from common import get_splits, make_parser, print_table, score_typed_pairs

from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.train.command import train


def train_preset(
    args: argparse.Namespace, name: str, preset: str, seed: int = 0, encoder: str | None = None
) -> Path:
    """Train on a data set, or for "conll04@150" on so many of its sentences with no dev file."""
    whole, _, size = name.partition("@")
    splits = get_splits(args, whole)
    folder = args.runs / f"{name}-{Path(encoder or preset).name}-{seed}"
    if not (folder / "cost.json").exists():
        data, dev = splits.train, splits.dev
        if size:
            data, dev = folder / "few.spacy", None
            docs = list(read_corpus(splits.train, spacy.blank("en")))
            write_corpus(random.Random(seed).sample(docs, int(size)), data)
        start = time.process_time()
        options = {"dev": dev, "preset": preset, "encoder": encoder, "seed": seed}
        train(data, folder / "model", **options, say=print)
        (folder / "cost.json").write_text(json.dumps({"seconds": time.process_time() - start}))
    return folder / "model"


def read_cost(model: Path) -> float:
    return json.loads((model.parent / "cost.json").read_text())["seconds"]


def score_baseline(train_file: Path, test_file: Path) -> float:
    """Find the training set's names, and give each pair the commonest label of its types."""
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    matcher = nlp.add_pipe("relshift_name_matcher")
    for doc in read_corpus(train_file, nlp):
        for span in doc.ents:
            matcher.add(matcher.key(span.text), span.label_)
    return score_typed_pairs(train_file, test_file, nlp)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--presets", nargs="+", default=["fast", "accurate"])
    parser.add_argument(
        "--sets", nargs="+", default=["conll04", "conll04@150", "conll04@20", "scierc"]
    )
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--encoder", help="for the accurate preset")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()

    rows = []
    for preset in args.presets:
        for name in args.sets:
            models = [train_preset(args, name, preset, s, args.encoder) for s in range(args.seeds)]
            splits, few = get_splits(args, name.partition("@")[0]), models[0].parent / "few.spacy"
            test = getattr(splits, args.split)
            scores = [evaluate(model, test) for model in models]
            keys = ("ents_f", "rel_adjusted_micro_f", "typed_micro_f")
            rows.append(
                [
                    f"{args.encoder or preset}, {name}",
                    *(100 * mean(score[key] for score in scores) for key in keys),
                    " ".join(f"{100 * score['typed_micro_f']:.1f}" for score in scores),
                    score_baseline(few if few.exists() else splits.train, test),
                    round(mean(map(read_cost, models))),
                ]
            )
    header = ["Run", "Entities", "Relations", "With types", "By seed", "Baseline", "Training CPU s"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
