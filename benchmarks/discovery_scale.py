"""The time and memory that `relshift discover` takes on many pairs, from file to report.

The corpus is NYT's training sentences, with a random fifth of the words outside the entities
replaced in each further copy, so that the contexts are distinct. Other options go to `discover`.
"""

import os
import random
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import spacy
from common import get_splits, make_parser
from spacy.tokens import Doc, Span

from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.discovery.pairs import collect_pairs
from spacy_relshift.pipeline.suggester import PairSuggester


def vary(docs: list[Doc], n_pairs: int):
    rng, words = random.Random(0), [token.text for doc in docs for token in doc]
    for index, doc in enumerate(cycle(docs)):
        share = 0.2 if index >= len(docs) else 0
        texts = [t.text if t.ent_type or rng.random() >= share else rng.choice(words) for t in doc]
        copy = Doc(doc.vocab, words=texts)
        copy.set_ents([Span(copy, ent.start, ent.end, ent.label) for ent in doc.ents])
        yield copy
        if (n_pairs := n_pairs - len(collect_pairs([copy], PairSuggester(), bool))) <= 0:
            return


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--pairs", type=int, default=100_000, help="unordered pairs to cluster")
    args, options = parser.parse_known_args()
    corpus = args.runs / "discovery" / f"pairs-{args.pairs}.spacy"
    if not corpus.exists():
        docs = list(read_corpus(get_splits(args, "nyt").train, spacy.blank("en")))
        write_corpus(vary(docs, args.pairs), corpus)
    with tempfile.TemporaryDirectory() as tmp:
        command = [sys.executable, "-m", "spacy_relshift", "discover", corpus, Path(tmp) / "out"]
        _, status, usage = os.wait4(subprocess.Popen([*command, *options]).pid, 0)
    if status:
        sys.exit("discover failed.")
    print(f"{usage.ru_utime + usage.ru_stime:.0f} CPU seconds, {usage.ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    main()
