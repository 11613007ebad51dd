"""Zero-shot extraction, verification and distillation: micro-F1, and speed."""

import argparse
import json
import random
import time
from pathlib import Path
from statistics import mean

import numpy
import spacy
import torch
from common import (
    get_splits,
    make_parser,
    predict,
    print_table,
    remembering,
    score_typed_pairs,
    train,
)
from plain_text import train_preset

from spacy_relshift.coref.resolver import RESOLVER
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.evaluation.scorer import score_relations
from spacy_relshift.pipeline.fitting.fits import make_setup
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.sample import f1_score
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.evaluate.command import evaluate

SCHEMAS = Path(__file__).with_name("schemas")
# These take too many questions to run whole on a CPU.
N_DRAWN = {"semeval": 150}


def make_zero_shot(name: str) -> spacy.Language:
    nlp = spacy.blank("en")
    config = {"relations": str(SCHEMAS / f"{name}.yml"), "grouping": RESOLVER}
    nlp.add_pipe("zero_shot_relation_extractor", config=config)
    return nlp


def add_verifier(nlp: spacy.Language, name: str) -> spacy.Language:
    nlp.add_pipe("relation_verifier", config={"relations": str(SCHEMAS / f"{name}.yml")})
    return nlp


def measure(examples) -> list[float]:
    scores = score_relations(examples)
    return [100 * scores[f"rel_micro_{key}"] for key in "prf"]


def accuracy(args: argparse.Namespace) -> None:
    rows = []
    for name in args.sets:
        splits, nlp = get_splits(args, name), make_zero_shot(name)
        corpus = getattr(splits, args.split)
        if name in N_DRAWN:
            docs = random.Random(0).sample(list(read_corpus(corpus, nlp)), N_DRAWN[name])
            write_corpus(docs, corpus := args.runs / f"{name}-drawn.spacy")
        with remembering(args, nlp):
            scores = measure(predict(nlp, corpus))
        rows.append([name, *scores, score_typed_pairs(splits.train, corpus)])
    print_table([args.split, "Precision", "Recall", "F1", "Baseline"], rows)


def calibrated(args: argparse.Namespace) -> None:
    """Fit auto to 20 random dev sentences."""
    splits, nlp = get_splits(args, "conll04"), make_zero_shot("conll04")
    with remembering(args, nlp):
        dev, test = (collect_sample(predict(nlp, part)) for part in (splits.dev, splits.test))
    setup, rng = make_setup(dev, {}), numpy.random.default_rng(0)
    draws = (dev.sample.take(rng.permutation(dev.sample.n_sentences) < 20) for _ in range(100))
    fits = (METHODS["auto"](drawn, setup).adjustment for drawn in draws)
    f1 = 100 * f1_score(numpy.array([test.sample.tally(fit).sum(axis=0) for fit in fits]))
    print(f"Calibrated on 20 dev sentences: {f1.mean():.1f} (s.d. {f1.std():.1f}, 100 draws)")


def verified(args: argparse.Namespace) -> None:
    splits, rows = get_splits(args, "nyt"), []
    for seed in range(args.seeds):
        nlp = spacy.load(train(args, "default", splits, seed))
        raw = measure(predict(nlp, splits.test))[2]
        with remembering(args, add_verifier(nlp, "nyt")):
            rows.append([seed, raw, *measure(predict(nlp, splits.test))])
    rows.append(["mean", *map(mean, list(zip(*rows, strict=True))[1:])])
    print_table(["NYT, seed", "Raw F1", "Verified precision", "Recall", "F1"], rows)
    print(f"Baseline: {score_typed_pairs(splits.train, splits.test):.1f}")


def student(args: argparse.Namespace) -> None:
    """Distil the zero-shot pipeline over CoNLL04's training and dev text, with its entities."""
    splits, teacher = get_splits(args, "conll04"), make_zero_shot("conll04")
    docs = [doc for part in (splits.train, splits.dev) for doc in read_corpus(part, teacher)]
    write_corpus(
        (make_example(teacher, doc, gold_entities=True).predicted for doc in docs),
        texts := args.runs / "conll04-texts.spacy",
    )
    with remembering(args, teacher):
        list(teacher.pipe(read_corpus(texts, teacher)))
    _distil(args, "conll04-student", teacher, texts, "gold")


def mixed(args: argparse.Namespace) -> None:
    """Distil the accurate preset over NYT's plain sentences, with CoNLL04's training set."""
    docs = read_corpus(get_splits(args, "nyt").train, spacy.blank("en"))
    texts = args.runs / "nyt-texts.jsonl"
    texts.write_text("".join(json.dumps({"text": doc.text}) + "\n" for doc in docs))
    teacher, gold = train_preset(args, "conll04", "accurate"), get_splits(args, "conll04").train
    _distil(args, "conll04-mixed", teacher, texts, "predicted", labelled=gold)


def _distil(args: argparse.Namespace, name: str, teacher, texts: Path, entities: str, **options):
    result = distil(teacher, texts, args.runs / name, preset="fast", say=print, **options)
    test = getattr(get_splits(args, "conll04"), args.split)
    scores = evaluate(args.runs / name, test, entities=entities)
    print(
        f"{name}: F1 {100 * scores.get('typed_micro_f', scores['rel_adjusted_micro_f']):.1f} with "
        f"{entities} entities, agreement {100 * result.agreement['rel_adjusted_micro_f']:.1f}"
    )


def speed(args: argparse.Namespace) -> None:
    """Against one float32 pass over the whole sentence for each typed question, 32 at a time."""
    nlp, test = make_zero_shot("conll04"), get_splits(args, "conll04").test
    pipe, gold = nlp.get_pipe("zero_shot_relation_extractor"), list(read_corpus(test, nlp))[::4]
    model = pipe.load_model()
    ours, plain = ([make_example(nlp, doc, gold_entities=True) for doc in gold] for _ in range(2))
    start = time.process_time()
    list(nlp.pipe(example.predicted for example in ours))
    middle = time.process_time()
    claims = [
        (head, tail, label, entry.says[0].format(head=head.text, tail=tail.text))
        for example in plain
        for head, tail in PairSuggester()(example.predicted)
        for label, entry in pipe.schema.items()
        if entry.fits([head.label_], [tail.label_])
    ]
    found = {example.predicted: [] for example in plain}
    for batch in spacy.util.minibatch(claims, 32):
        texts = [claim[0].doc.text for claim in batch]
        inputs = model.tokenizer(texts, [c[3] for c in batch], padding=True, return_tensors="pt")
        with torch.inference_mode():
            scores = model.network(**inputs).logits.softmax(dim=1)[:, model.column].tolist()
        for claim, score in zip(batch, scores, strict=True):
            found[claim[0].doc] += [claim[:3]] * (score > 0.5)
    end = time.process_time()
    for doc, relations in found.items():
        doc._.relations = relations
    print(
        f"{len(gold)} sentences, {len(claims)} typed questions: {middle - start:.0f} CPU s, "
        f"{(middle - start) / (end - middle):.2f} of the plain way's. "
        f"F1 {measure(ours)[2]:.1f} against {measure(plain)[2]:.1f}."
    )
    if (path := args.runs / "conll04-student").exists():
        pupil = spacy.load(path)
        docs = [make_example(pupil, doc, gold_entities=True).predicted for doc in gold * 10]
        again = time.process_time()
        list(pupil.pipe(docs))
        print(
            f"The student: {10 * (middle - start) / (time.process_time() - again):.0f}× its teacher"
        )


def main() -> None:
    parts = {
        part.__name__: part for part in (accuracy, calibrated, verified, student, mixed, speed)
    }
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--sets", nargs="+", default=["conll04", "semeval", "crossre-news"])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
