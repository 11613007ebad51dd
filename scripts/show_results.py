"""Print a pipeline's raw and adjusted scores, and the relations that it finds in a few texts."""

import argparse
import textwrap
from itertools import islice
from pathlib import Path

import spacy
import srsly
import wasabi

from spacy_relshift.corpus.io.corpora import read_corpus

N_TEXTS = 3
N_RELATIONS = 8


def print_scores(metrics: dict) -> None:
    print(f"Scores on {metrics['n_docs']:,} test documents, with {metrics['entities']} entities:")
    scores = [
        (name, *(f"{100 * metrics[f'{prefix}_micro_{key}']:.1f}" for key in "prf"))
        for name, prefix in (("raw", "rel"), ("adjusted", "rel_adjusted"))
    ]
    header = ("", "Precision", "Recall", "F1")
    print(wasabi.table(scores, header=header, divider=True, aligns=("l", "r", "r", "r")))


def print_relations(nlp: spacy.Language, corpus: Path) -> None:
    print("What the pipeline finds in the first test texts that state a relation:")
    texts = (doc.text for doc in read_corpus(corpus, nlp) if doc._.relations)
    for doc in nlp.pipe(islice(texts, N_TEXTS)):
        print(f"\n{doc.text[:400]}{'...' if len(doc.text) > 400 else ''}")
        lines = [f"{r.head} -[{r.label}]-> {r.tail}  {r.score:.2f}" for r in doc._.relations]
        if len(lines) > N_RELATIONS:
            lines[N_RELATIONS:] = [f"and {len(lines) - N_RELATIONS} more"]
        print(textwrap.indent("\n".join(lines) or "no relations", "    "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a pipeline that finds entities and has an adjuster")
    parser.add_argument("test", type=Path, help="the test corpus")
    parser.add_argument("metrics", type=Path, help="what `relshift evaluate --output` wrote for it")
    args = parser.parse_args()
    print_scores(srsly.read_json(args.metrics))
    print_relations(spacy.load(args.model), args.test)


if __name__ == "__main__":
    main()
