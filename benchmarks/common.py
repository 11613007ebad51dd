"""What the benchmarks share: the public data sets, and training runs that are kept and reused."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import srsly
import wasabi
from pgr import convert_pgr
from spacy.training import Example

from spacy_relshift.assembly.pipelines import predict_examples
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.doc.names import fold_text
from spacy_relshift.evaluation.scorer import score_relations
from spacy_relshift.files import atomic_output
from spacy_relshift.models.transformer.entailment import Question
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.teachers.base import EntailmentPipe
from spacy_relshift.workflows.convert import convert

ROOT = Path(__file__).parent.parent

# Each data set's folder and its train, dev and test files. With no dev file, a tenth of the
# training data is held out.
DATA_SETS = {
    "conll04": ("conll04", ["train.json"], "dev.json", "test.json"),
    "scierc": ("scierc", ["train.json"], "dev.json", "test.json"),
    "fire": ("fire", ["fire_train.json"], "fire_dev.json", "fire_test.json"),
    "semeval": ("semeval2010", ["TRAIN_FILE.TXT"], None, "TEST_FILE_FULL.TXT"),
    "nyt": ("nyt", ["ds_a.json", "ds_b.json"], None, "human_test.json"),
    "bc5cdr": (
        "bc5cdr",
        ["CDR_TrainingSet.PubTator.txt"],
        "CDR_DevelopmentSet.PubTator.txt",
        "CDR_TestSet.PubTator.txt",
    ),
    "crossre-news": ("crossre", ["news-train.json"], "news-dev.json", "news-test.json"),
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
    if name == "pgr" and not folder.exists():
        convert_pgr(args.data / name, folder)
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
) -> Path:
    """Run `spacy train` on a file in configs/, unless that has been done.

    RETURNS (Path): The best pipeline. `cost.json` beside it has the CPU seconds and peak memory.
    """
    output = args.runs / f"{splits.name}-{config}-{seed}"
    if not (output / "cost.json").exists():
        settings = {"paths.train": splits.train, "paths.dev": splits.dev, "system.seed": seed}
        if symmetric := SYMMETRIC_LABELS.get(splits.name):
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


@contextmanager
def remembering(args: argparse.Namespace, nlp: spacy.Language) -> Iterator[None]:
    """Keep the answers of a pipeline's entailment model between runs."""
    (pipe,) = (pipe for _, pipe in nlp.pipeline if isinstance(pipe, EntailmentPipe))
    model = pipe.load_model()
    with ExitStack() as stack:
        for name, asked in (("answers", model), ("screened", model.screen)):
            if asked is not None:
                stack.enter_context(_keeping(args.runs / f"{name}.jsonl", asked.answers))
        yield


@contextmanager
def _keeping(path: Path, answers: dict[Question, float]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    known = {Question(*row[:2]): row[2] for row in srsly.read_jsonl(path)}
    answers.update(known)
    yield
    new = [[*question, answer] for question, answer in answers.items() if question not in known]
    srsly.write_jsonl(path, new, append=True, append_new_line=False)


def score_typed_pairs(
    train_file: Path, test_file: Path, nlp: spacy.Language | None = None
) -> float:
    """The trivial baseline: give each pair the commonest label of its types in training.

    nlp (Language | None): Finds the entities. By default they are the gold ones.
    """
    gold, nlp = nlp is None, nlp or spacy.blank("en")
    labels: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for doc in read_corpus(train_file, nlp):
        for relation in doc._.relations:
            labels[relation.head.label_, relation.tail.label_][relation.label] += 1
    examples = [make_example(nlp, doc, gold_entities=gold) for doc in read_corpus(test_file, nlp)]
    for doc in nlp.pipe(example.predicted for example in examples):
        pairs = doc._.relation_pairs
        pairs = PairSuggester()(doc) if pairs is None else [(p.head, p.tail) for p in pairs]
        typed = ((head, tail, labels[head.label_, tail.label_]) for head, tail in pairs)
        doc._.relations = [(*pair, seen.most_common(1)[0][0]) for *pair, seen in typed if seen]
    return 100 * score_relations(examples)["rel_micro_f"]


def fold(name: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\s?['’]s\b", "", fold_text(name)))
    return " ".join(word for word in words if word != "the")


def holds_or_lies_in(name: str, other: str) -> bool:
    """Whether one folded name holds the other, word for word."""
    return f" {name} " in f" {other} " or f" {other} " in f" {name} "


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[f"{c:.1f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    aligns = ["l", *"r" * (len(header) - 1)]
    print(wasabi.table(cells, header=header, divider=True, aligns=aligns, max_col=60))
