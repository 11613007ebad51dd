"""Distant supervision: how well it recovers NYT's labels, and what a large table costs."""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import spacy
from common import Splits, get_splits, make_parser, print_table
from spacy.tokens import Doc

from spacy_relshift import get_relations, set_relations
from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.doc import pair_offsets
from spacy_relshift.workflows.supervise import supervise

Fact = tuple[str, str, str]


def read(*paths: Path) -> list[Doc]:
    nlp = spacy.blank("en")
    return [doc for path in paths for doc in read_corpus(path, nlp)]


def list_facts(docs: Iterable[Doc]) -> list[Fact]:
    return sorted({(r.head.text, r.label, r.tail.text) for d in docs for r in get_relations(d)})


def write_facts(facts: Iterable[Fact], path: Path) -> None:
    with path.open("w", encoding="utf8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t")
        writer.writerow(("head", "relation", "tail"))
        writer.writerows(facts)


def list_labels(docs: Iterable[Doc]) -> set[tuple]:
    return {
        (number, pair_offsets(relation.head, relation.tail), relation.label)
        for number, doc in enumerate(docs)
        for relation in get_relations(doc)
    }


def relabel(args: argparse.Namespace, original: Splits) -> Splits:
    """Strip NYT's training sentences of their labels, and label them from their own triples."""
    folder = args.runs / "corpus" / "nyt-supervised"
    if not (folder / "dev.spacy").exists():
        with tempfile.TemporaryDirectory() as tmp:
            facts, bare = Path(tmp, "facts.tsv"), Path(tmp, "bare.spacy")
            write_facts(list_facts(read(original.train, original.dev)), facts)
            for part in (original.train, original.dev):
                docs = read(part)
                for doc in docs:
                    set_relations(doc, None)
                write_corpus(docs, bare)
                supervise(bare, facts, folder / part.name)
    return Splits("nyt-supervised", folder / "train.spacy", folder / "dev.spacy", original.test)


def measure_recovery(args: argparse.Namespace) -> None:
    original = get_splits(args, "nyt")
    relabelled = relabel(args, original)
    before, after = (list_labels(read(s.train, s.dev)) for s in (original, relabelled))
    recovered = 100 * len(before & after) / len(before)
    print_table(
        ("Original labels", "Recovered (%)", "Added"),
        [(len(before), recovered, len(after - before))],
    )


def invent_name(number: int) -> str:
    """A different name of two words for each number."""
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    digits = [syllables[number // len(syllables) ** place % len(syllables)] for place in range(5)]
    return f"{''.join(digits[:2])} {''.join(digits[1:])}".title()


def invent_sentences(docs: list[Doc], n_sentences: int, n_facts: int) -> Iterator[str]:
    """NYT's sentences over and over, each with an invented fact's names and a new word in front."""
    generator = random.Random(0)
    texts = [doc.text for doc in docs]
    for number in range(n_sentences):
        fact = generator.randrange(n_facts)
        names = f"{invent_name(2 * fact)} told {invent_name(2 * fact + 1)} on day{number}"
        yield f"{names} : {texts[number % len(texts)]}\n"


def measure_cost(args: argparse.Namespace) -> None:
    docs = read(get_splits(args, "nyt").train)
    real = list_facts(docs)
    n_invented = args.facts - len(real)
    invented = (
        (invent_name(2 * number), f"relation_{number % 50}", invent_name(2 * number + 1))
        for number in range(n_invented)
    )
    rows = []
    with tempfile.TemporaryDirectory() as tmp:
        facts, texts = Path(tmp, "facts.tsv"), Path(tmp, "texts.txt")
        write_facts((fact for group in (real, invented) for fact in group), facts)
        for n_sentences in args.sentences:
            with texts.open("w", encoding="utf8") as stream:
                stream.writelines(invent_sentences(docs, n_sentences, n_invented))
            command = ["supervise", texts, facts, Path(tmp, "corpus.spacy")]
            process = subprocess.Popen(
                [sys.executable, "-m", "spacy_relshift", *command], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("relshift supervise failed.")
            seconds = usage.ru_utime + usage.ru_stime
            rows.append((f"{args.facts:,}", f"{n_sentences:,}", seconds, usage.ru_maxrss / 1024))
    print_table(("Facts", "Sentences", "CPU seconds", "Peak MB"), rows)


if __name__ == "__main__":
    measures = {"recovery": measure_recovery, "cost": measure_cost}
    parser = make_parser(__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--facts", type=int, default=1_000_000, help="for cost")
    parser.add_argument("--sentences", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()
    measures[arguments.measure](arguments)
