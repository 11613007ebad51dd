"""Print a pipeline's raw and adjusted scores, and the relations that it finds in a few texts."""

import argparse
import textwrap
from pathlib import Path

import spacy
import srsly
import wasabi
from check_inputs import is_shipped

from spacy_relshift.cli import escape_unprintable
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.entities.roles import get_extractor

DEMO_TEXTS = Path("assets/demo/show.txt")
N_TEXTS = 4
N_RELATIONS = 8


def print_scores(metrics: dict) -> None:
    print(f"Scores on {metrics['n_docs']:,} test documents, with {metrics['entities']} entities:")
    scores = [
        (name, *(f"{100 * metrics[f'{prefix}_micro_{key}']:.1f}" for key in "prf"))
        for name, prefix in (("raw", "rel"), ("adjusted", "rel_adjusted"))
    ]
    header = ("", "Precision", "Recall", "F1")
    print(wasabi.table(scores, header=header, divider=True, aligns=("l", "r", "r", "r")))


def choose_texts(nlp: spacy.Language, corpus: Path, source: str) -> list[str]:
    """For the demo, some new sentences. Otherwise test texts, with and without a relation."""
    if is_shipped(source):
        return DEMO_TEXTS.read_text(encoding="utf8").splitlines()
    docs = list(read_corpus(corpus, nlp))
    related = [doc.text for doc in docs if doc._.relations]
    unrelated = [doc.text for doc in docs if not doc._.relations]
    return [*related[:N_TEXTS], *unrelated[: N_TEXTS // 2]]


def print_relations(nlp: spacy.Language, texts: list[str]) -> None:
    print("What the pipeline finds in a few texts:")
    for doc in nlp.pipe(texts):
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
    parser.add_argument("--source", default="", help="the file that the test corpus was made from")
    args = parser.parse_args()
    escape_unprintable()
    nlp = spacy.load(args.model)
    if getattr(get_extractor(nlp), "is_refitted", False):
        print("Calibration refitted the classifier, so even the raw scores include its gain.\n")
    print_scores(srsly.read_json(args.metrics))
    print_relations(nlp, choose_texts(nlp, args.test, args.source))


if __name__ == "__main__":
    main()
