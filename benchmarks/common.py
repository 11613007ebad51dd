"""What the benchmarks share: the public data sets, and training runs that are kept and reused."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import wasabi
from spacy.training import Example

from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.files import atomic_output
from spacy_relshift.workflows.convert import convert
from spacy_relshift.workflows.pipelines import predict_examples

ROOT = Path(__file__).parent.parent

# Each data set's folder and its train, dev and test files. With no dev file, a tenth of the
# training data is held out.
DATA_SETS = {
    "conll04": ("conll04", ["train.json"], "dev.json", "test.json"),
    "scierc": ("scierc", ["train.json"], "dev.json", "test.json"),
    "semeval": ("semeval2010", ["TRAIN_FILE.TXT"], None, "TEST_FILE_FULL.TXT"),
    "nyt": ("nyt", ["ds_a.json", "ds_b.json"], None, "human_test.json"),
}
SYMMETRIC_LABELS = {"scierc": ["Compare", "Conjunction"]}


class Splits(NamedTuple):
    name: str
    train: Path
    dev: Path
    test: Path


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="a folder of the public data sets")
    parser.add_argument(
        "--runs",
        type=Path,
        default=ROOT / "benchmarks" / "runs",
        help="where corpora and trained pipelines are kept; what is there is not made again",
    )
    return parser


def get_splits(args: argparse.Namespace, name: str) -> Splits:
    """Convert a public data set, unless that has been done."""
    folder = args.runs / "corpus" / name
    if not folder.exists():
        source, train, dev, test = DATA_SETS[name]
        with (
            atomic_output(folder, marker="test.spacy") as staged,
            tempfile.TemporaryDirectory() as tmp,
        ):
            for file in train:
                (Path(tmp) / file).symlink_to((args.data / source / file).resolve())
            if dev is None:
                convert(tmp, staged, split="train=90,dev=10")
            else:
                convert(tmp, staged / "train.spacy")
                convert(args.data / source / dev, staged / "dev.spacy")
            convert(args.data / source / test, staged / "test.spacy")
    return Splits(name, *(folder / f"{part}.spacy" for part in ("train", "dev", "test")))


def train(
    args: argparse.Namespace,
    config: str,
    splits: Splits,
    seed: int = 0,
    overrides: Mapping[str, Any] | None = None,
    *,
    name: str | None = None,
) -> Path:
    """Run `spacy train` on a file in configs/, unless that has been done.

    name (str | None): Tells runs of one config apart.
    RETURNS (Path): The best pipeline. `cost.json` beside it has the CPU seconds and peak memory.
    """
    output = args.runs / f"{splits.name}-{name or config}-{seed}"
    if not (output / "cost.json").exists():
        settings = {"paths.train": splits.train, "paths.dev": splits.dev, "system.seed": seed}
        if splits.name in SYMMETRIC_LABELS:
            symmetric = SYMMETRIC_LABELS[splits.name]
            settings["components.relation_extractor.symmetric_labels"] = json.dumps(symmetric)
        command = [sys.executable, "-m", "spacy", "train", ROOT / "configs" / f"{config}.cfg"]
        for key, value in {"output": output, **settings, **(overrides or {})}.items():
            command += [f"--{key}", str(value)]
        output.mkdir(parents=True, exist_ok=True)
        print(f"Training {output.name}", file=sys.stderr)
        with (output / "train.log").open("w") as log:
            process = subprocess.Popen(command, stdout=log)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"Training failed. See {output / 'train.log'}.")
        cost = {"seconds": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss / 1024}
        (output / "cost.json").write_text(json.dumps(cost))
    return output / "model-best"


def predict(model: Path | spacy.Language, corpus: Path) -> list[Example]:
    """Run a pipeline over a corpus, with gold entities."""
    nlp = model if isinstance(model, spacy.Language) else spacy.load(model)
    return list(predict_examples(nlp, read_corpus(corpus, nlp), "gold"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[f"{c:.1f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    aligns = ["l", *"r" * (len(header) - 1)]
    print(wasabi.table(cells, header=header, divider=True, aligns=aligns, max_col=60))
