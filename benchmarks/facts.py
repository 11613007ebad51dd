"""Facts of whole documents: micro-F1 on BC5CDR and Re-DocRED, and the cost."""

import argparse
import json
import random
import resource
import time
from itertools import permutations
from pathlib import Path

import numpy
import spacy
from common import Splits, get_splits, make_parser, predict, print_table, train
from spacy.tokens import Doc
from spacy.training import Example

from spacy_relshift.corpus.distant.names import read_names
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.doc.facts import get_ids
from spacy_relshift.entities.roles import get_extractor
from spacy_relshift.evaluation.scorer import score_relations
from spacy_relshift.pipeline.fitting.fits import make_setup
from spacy_relshift.pipeline.fitting.samples import collect_sample
from spacy_relshift.shift.methods import METHODS
from spacy_relshift.shift.sample import f1_score
from spacy_relshift.workflows.convert import convert
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.train.command import train as train_preset
from spacy_relshift.workflows.train.fitting import score_pipeline


def train_once(args: argparse.Namespace, splits: Splits, preset: str, **options) -> Path:
    folder = args.runs / f"{splits.name}-{preset}-0"
    if not (folder / "cost.json").exists():
        start = time.process_time()
        train_preset(
            splits.train, folder / "model", dev=splits.dev, preset=preset, say=print, **options
        )
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        cost = {"seconds": time.process_time() - start, "megabytes": peak}
        (folder / "cost.json").write_text(json.dumps(cost))
    return folder / "model"


def score_cooccurrence(nlp: spacy.Language, corpus: Path, gold: bool) -> float:
    """Call every chemical and disease that share a sentence a fact."""
    examples = [make_example(nlp, doc, gold_entities=gold) for doc in read_corpus(corpus, nlp)]
    for doc in nlp.pipe(example.predicted for example in examples):
        doc._.facts = [
            (head_id, tail_id, "CID")
            for sentence in doc.sents
            for head, tail in permutations(sentence.ents, 2)
            if (head.label_, tail.label_) == ("Chemical", "Disease")
            for head_id in get_ids(head)
            for tail_id in get_ids(tail)
        ]
    return 100 * score_relations(examples)["rel_micro_f"]


def bc5cdr(args: argparse.Namespace) -> None:
    splits, rows = get_splits(args, "bc5cdr"), []
    test = getattr(splits, args.split)
    for preset in args.presets:
        nlp = spacy.load(model := train_once(args, splits, preset))
        given, found = (evaluate(nlp, test, entities=kind) for kind in ("gold", "predicted"))
        cost = json.loads((model.parent / "cost.json").read_text())
        f1 = (given["rel_adjusted_micro_f"], found["rel_adjusted_micro_f"], found["ents_f"])
        rows.append(
            [preset, *(100 * x for x in f1), round(cost["seconds"]), round(cost["megabytes"])]
        )
        print(preset, {error["cause"]: error["count"] for error in found["errors"]})
        if args.names:
            # What `train --names` does once the weights are trained.
            named = spacy.load(model, exclude=["label_shift_adjuster"])
            get_extractor(named).add_names(read_names(args.names), replace=False)
            score_pipeline(named, list(read_corpus(splits.dev, named)), set_threshold=True)
            given, found = (evaluate(named, test, entities=kind) for kind in ("gold", "predicted"))
            f1 = (100 * scores["rel_adjusted_micro_f"] for scores in (given, found))
            rows.append([f"{preset} --names", *f1, "", "", ""])
            print(preset, {error["cause"]: error["count"] for error in found["errors"]})
        if preset == "fast":
            scores = [score_cooccurrence(nlp, test, gold) for gold in (True, False)]
            rows.append(["co-occurrence", *scores, "", "", ""])
    print_table([args.split, "Gold mentions", "Plain text", "Mentions", "CPU s", "Peak MB"], rows)


def incomplete(args: argparse.Namespace) -> None:
    """Remove half of the training and dev facts, and fit auto to 40 whole dev abstracts."""
    whole, rng = get_splits(args, "bc5cdr"), random.Random(0)
    folder = args.runs / "corpus" / "bc5cdr-half"
    half = Splits(folder.name, folder / "train.spacy", folder / "dev.spacy", whole.test)
    for source, path in ((whole.train, half.train), (whole.dev, half.dev)):
        docs = list(read_corpus(source, spacy.blank("en")))
        for doc in docs:
            doc._.facts = [fact for fact in doc._.facts if rng.random() < 0.5]
        write_corpus(docs, path)
    full = evaluate(train_once(args, whole, "fast"), whole.test, entities="gold")
    nlp = spacy.load(train_once(args, half, "fast"))
    dev, test = (
        collect_sample(predict(nlp, part), extractor=get_extractor(nlp))
        for part in (whole.dev, whole.test)
    )
    print(f"With all facts: {100 * full['rel_adjusted_micro_f']:.1f}")
    draws = [
        dev.sample.take(numpy.random.default_rng(seed).permutation(dev.sample.n_sentences) < 40)
        for seed in range(40)
    ]
    rows = []
    for name, settings in (
        ("none", {}),
        ("train's", nlp.get_pipe("label_shift_adjuster").settings),
    ):
        setup = make_setup(dev, settings)
        fits = [setup.base, *(METHODS["auto"](drawn, setup).adjustment for drawn in draws)]
        f1 = 100 * f1_score(numpy.array([test.sample.tally(fit).sum(axis=0) for fit in fits]))
        rows.append([name, float(f1[0]), float(f1[1:].mean())])
    print_table(["With half; threshold", "Before", "Calibrated"], rows)


def redocred(args: argparse.Namespace) -> None:
    """Train on 360 documents with 40 as the dev set, and score the other 100 with gold mentions."""
    folder = args.runs / "corpus" / "redocred"
    if not folder.exists():
        convert(args.data / "redocred" / "dev_revised.json", folder, split="train=72,dev=8,test=20")
    splits = Splits("redocred", *(folder / f"{part}.spacy" for part in ("train", "dev", "test")))
    limits = {"training.max_steps": 1600, "training.patience": 400}
    by_mentions = spacy.load(train(args, "multilabel", splits, overrides=limits))
    by_facts = spacy.load(train_once(args, splits, "fast"), exclude=["label_shift_adjuster"])
    rows = []
    for name, nlp in (("multilabel.cfg", by_mentions), ("fact_extractor, fast", by_facts)):
        nlp.add_pipe("label_shift_adjuster").fit(predict(nlp, splits.dev), "min-score")
        examples = [
            Example(e.predicted, _keep_facts(e.reference)) for e in predict(nlp, splits.test)
        ]
        rows.append([name, *(100 * score_relations(examples)[f"rel_micro_{k}"] for k in "prf")])
    print_table(["Re-DocRED", "Precision", "Recall", "F1"], rows)


def _keep_facts(doc: Doc) -> Doc:
    doc._.relations = doc._.relation_pairs = None
    return doc


def speed(args: argparse.Namespace) -> None:
    splits = get_splits(args, "bc5cdr")
    nlp = spacy.load(train_once(args, splits, "fast"))
    texts = [doc.text for doc in read_corpus(splits.test, nlp)][:200]
    seconds = []
    for pipeline in (nlp, spacy.load(args.recogniser, enable=["ner"])):
        list(pipeline.pipe(texts[:20]))
        start = time.process_time()
        n_words = sum(len(doc) for doc, _ in ((doc, doc._.facts) for doc in pipeline.pipe(texts)))
        seconds.append(time.process_time() - start)
    print(
        f"{n_words / seconds[0]:,.0f} words a second, {seconds[1] / seconds[0]:.1f}× the recogniser"
    )
    for n_abstracts in (20, 200):
        start = time.process_time()
        doc = nlp(" ".join(texts[:n_abstracts]))
        print(f"One Doc of {len(doc.ents):,} mentions: {time.process_time() - start:.1f} CPU s")


def main() -> None:
    parts = {part.__name__: part for part in (bc5cdr, incomplete, redocred, speed)}
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--presets", nargs="+", default=["fast", "accurate"])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--names", type=Path, help="a table of MeSH's names and ids")
    parser.add_argument("--recogniser", default="en_core_web_sm")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
