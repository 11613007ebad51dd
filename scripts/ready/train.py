"""Train configs/documents.cfg for one pass over a corpus, perhaps from an earlier stage."""

import argparse
import random
import sys
from pathlib import Path

import spacy
from passages import SYMMETRIC
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config, registry

from spacy_relshift.corpus.io.corpora import read_corpus

EXTRACTOR = "relation_extractor"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder that corpus.py wrote")
    parser.add_argument("output", type=Path)
    parser.add_argument("--start", type=Path, help="the output of an earlier stage")
    parser.add_argument("--rate", type=float, default=0.0008, help="the highest learning rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gpu-id", type=int, default=-1)
    args = parser.parse_args()

    config = load_config(
        Path(__file__).parents[2] / "configs" / "documents.cfg",
        {
            **{f"paths.{name}": str(args.corpus / f"{name}.spacy") for name in ("train", "dev")},
            f"components.{EXTRACTOR}.symmetric_labels": sorted(SYMMETRIC),
            "training.optimizer.learn_rate.peak_rate": args.rate,
            # The corpus has been through the layout, but for a share that is raw on purpose.
            "nlp.pipeline": ["sentencizer", EXTRACTOR],
            "system.seed": args.seed,
            f"initialize.components.{EXTRACTOR}.from_ready": False,
        },
    )
    batcher = registry.resolve({"batcher": config["training"]["batcher"]})["batcher"]
    docs = list(read_corpus(args.corpus / "train.spacy", spacy.blank("en")))
    random.Random(args.seed).shuffle(docs)
    steps = sum(1 for _ in batcher(docs))
    config["training"].update(max_steps=steps, eval_frequency=steps // 5)
    del docs

    if args.gpu_id >= 0:
        spacy.require_gpu(args.gpu_id)
    nlp = init_nlp(config, use_gpu=args.gpu_id)
    if args.start:
        nlp.get_pipe(EXTRACTOR).from_disk(args.start / "model-last" / EXTRACTOR, exclude=["vocab"])
    args.output.mkdir(parents=True, exist_ok=True)
    print(f"{steps:,} steps")
    train(nlp, args.output, use_gpu=args.gpu_id, stdout=sys.stdout)


if __name__ == "__main__":
    main()
