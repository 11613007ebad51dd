"""Zero-shot extraction from strings, with a table of terms and with a Hugging Face recogniser."""

import argparse
import csv
import random
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import spacy
import srsly
from common import get_splits, make_parser, print_table, remembering
from facts import score_cooccurrence

from spacy_relshift.assembly.finders import make_entity_finder
from spacy_relshift.assembly.sources import open_sources
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.doc.arguments import get_arguments
from spacy_relshift.entities.roles import get_extractor
from spacy_relshift.teachers.schema import read_schema, to_settings
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.zero_shot import zero_shot

SCHEMAS = Path(__file__).with_name("schemas")
RECOGNISER = "dslim/bert-base-NER"
CONLL04_TYPES = {"PER": "Peop", "ORG": "Org", "LOC": "Loc", "MISC": "Other"}


def bc5cdr(args: argparse.Namespace) -> None:
    """The terms are the training set's names, each with the type and id that it has most often."""
    splits, blank = get_splits(args, "bc5cdr"), spacy.blank("en")
    mentions = (span for doc in read_corpus(splits.train, blank) for span in get_arguments(doc))
    counts = Counter((span.text, span.label_, span.kb_id_) for span in mentions)
    rows = {row[0]: row for row, _ in reversed(counts.most_common())}
    terms = _write_terms(args.runs / "bc5cdr-terms.csv", sorted(rows.values()))
    corpus = getattr(splits, args.split)
    if args.n_docs:
        docs = list(read_corpus(corpus, blank))
        random.Random(0).shuffle(docs)
        write_corpus(docs[: args.n_docs], corpus := args.runs / "bc5cdr-drawn.spacy")
    sources = open_sources(terms)
    nlp = zero_shot(SCHEMAS / "bc5cdr.yml", args.runs / "bc5cdr-terms", entities_from=sources)
    with remembering(args, nlp):
        scores = evaluate(nlp, corpus)
    baseline = score_cooccurrence(make_entity_finder(sources), corpus, gold=False)
    keys = ("rel_micro_p", "rel_micro_r", "rel_micro_f", "ents_f")
    print_table(
        [f"BC5CDR {args.split}", "Precision", "Recall", "F1", "Entity F1", "Co-occurrence"],
        [[f"{len(rows):,} terms", *(100 * scores[key] for key in keys), baseline]],
    )


def conll04(args: argparse.Namespace) -> None:
    """A relation needs both spans, both types and the label."""
    nlp = make_conll04(args, RECOGNISER)
    extractor = get_extractor(nlp)
    extractor.relations, extractor.entity_map = SCHEMAS / "conll04.yml", CONLL04_TYPES
    with remembering(args, nlp):
        scores = evaluate(nlp, getattr(get_splits(args, "conll04"), args.split))
    keys = ("typed_micro_p", "typed_micro_r", "typed_micro_f", "ents_f")
    print_table(
        [f"CoNLL04 {args.split}", "Precision", "Recall", "F1", "Entity F1"],
        [[RECOGNISER, *(100 * scores[key] for key in keys)]],
    )


def make_conll04(args: argparse.Namespace, source: str) -> spacy.Language:
    """The schema has the recogniser's names for the types, as a user's would."""
    names = {theirs: ours for ours, theirs in CONLL04_TYPES.items()}
    if source != RECOGNISER:
        names |= {"Peop": "PERSON", "Loc": "GPE, LOC, FAC"}
    schema = to_settings(read_schema(SCHEMAS / "conll04.yml"))
    for entry in schema.values():
        entry.update({end: [names[name] for name in entry[end]] for end in ("head", "tail")})
    args.runs.mkdir(parents=True, exist_ok=True)
    srsly.write_yaml(path := args.runs / "conll04-recogniser.yml", schema)
    return zero_shot(path, args.runs / "conll04-recogniser", entities_from=source)


def scale(args: argparse.Namespace) -> None:
    """500,000 made-up terms of one to four words."""
    rng = random.Random(0)
    words = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(4, 9))) for _ in range(50_000)]
    rows = [(" ".join(rng.choices(words, k=rng.randint(1, 4))), "X", i) for i in range(500_000)]
    path, text = _write_terms(args.runs / "terms.csv", rows), " ".join(rng.choices(words, k=10**5))
    times = [time.process_time()]
    (nlp,) = open_sources(path)
    times.append(time.process_time())
    nlp.to_disk(args.runs / "terms")
    times.append(time.process_time())
    nlp = spacy.load(args.runs / "terms")
    times.append(time.process_time())
    nlp(text)
    times.append(time.process_time())
    seconds = [end - start for start, end in pairwise(times)]
    print_table(["CPU s", "Read", "Save", "Load", "100,000 words"], [["500,000 terms", *seconds]])


def _write_terms(path: Path, rows: list) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf8") as file:
        csv.writer(file).writerows([("name", "type", "id"), *rows])
    return path


def main() -> None:
    parts = {part.__name__: part for part in (bc5cdr, conll04, scale)}
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--n-docs", type=int, help="score a random part of BC5CDR")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
