"""What twenty corrected sentences add to a zero-shot pipeline that reads plain strings.

The scores are micro-F1, for which a relation needs both spans and the label, but not the types.
"""

import argparse
import random
from pathlib import Path
from statistics import mean

import spacy
import srsly
from common import get_splits, make_parser, print_table, remembering
from entity_sources import make_conll04

from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.workflows.calibrate import calibrate, fit_adjuster
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.evaluate.command import evaluate

N_SENTENCES = 20


def calibrated(args: argparse.Namespace) -> None:
    """`calibrate` on each sample, against its adjuster without the entity conventions."""
    nlp, rows = make_conll04(args, args.recogniser), []
    samples = [draw_sample(args, seed)[0] for seed in range(args.seeds)]
    with remembering(args, nlp):
        before = _score(args, nlp)
        for seed, sample in enumerate(samples):
            fit_adjuster(nlp, read_corpus(sample, nlp), "predicted")
            rows.append([seed, before, _score(args, nlp)])
    for row, sample in zip(rows, samples, strict=True):
        with remembering(args, nlp):
            result = calibrate(nlp, sample, args.runs / "conll04-calibrated")
            print(f"Sample {row[0]}", *result.learned, result.advice, sep="\n  ")
            after = _score(args, nlp)
        row += [after, after - before, 100 * result.report["gain"]]
    rows.append(["mean", *map(mean, [*zip(*rows, strict=True)][1:])])
    header = ["Zero-shot", "Adjuster alone", "Calibrated", "Gain", "Expected gain"]
    print_table([f"CoNLL04 {args.split}, sample", *header], rows)


def student(args: argparse.Namespace) -> None:
    """Distil from each sample, and the other training texts unlabelled."""
    teacher, rows = make_conll04(args, args.recogniser), []
    for seed in range(args.seeds):
        sample, texts = draw_sample(args, seed)
        output = args.runs / f"conll04-corrected-student-{seed}"
        with remembering(args, teacher):
            result = distil(teacher, texts, output, labelled=sample, steps=args.steps, say=print)
            before = _score(args, teacher)
        agreement = 100 * result.agreement["rel_adjusted_micro_f"]
        rows.append([seed, before, _score(args, output), agreement])
    rows.append(["mean", *map(mean, [*zip(*rows, strict=True)][1:])])
    print_table([f"CoNLL04 {args.split}, sample", "Teacher", "Student", "Agreement"], rows)


def draw_sample(args: argparse.Namespace, seed: int) -> tuple[Path, Path]:
    """Random training sentences with CoNLL04's own entity types, and the texts of the others."""
    docs = list(read_corpus(get_splits(args, "conll04").train, spacy.blank("en")))
    drawn = random.Random(seed).sample(docs, N_SENTENCES)
    sample, texts = (args.runs / f"conll04-{name}-{seed}.jsonl" for name in ("sample", "texts"))
    write_corpus(drawn, sample)
    srsly.write_jsonl(texts, ({"text": doc.text} for doc in docs if doc not in drawn))
    return sample, texts


def _score(args: argparse.Namespace, model: spacy.Language | Path) -> float:
    scores = evaluate(model, getattr(get_splits(args, "conll04"), args.split), entities="predicted")
    return 100 * scores.get("rel_adjusted_micro_f", scores["rel_micro_f"])


def main() -> None:
    parts = {part.__name__: part for part in (calibrated, student)}
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--recogniser", default="en")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="to cut the student's training short")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
