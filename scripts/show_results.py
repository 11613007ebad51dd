"""Print a pipeline's raw and adjusted scores, and the relations that it finds in a text."""

import argparse
from pathlib import Path

import spacy
import srsly
import wasabi


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a pipeline that finds entities and has an adjuster")
    parser.add_argument("metrics", type=Path, help="what `relshift evaluate --output` wrote")
    parser.add_argument("text")
    args = parser.parse_args()

    metrics = srsly.read_json(args.metrics)
    print(f"Scores on {metrics['n_docs']:,} test documents, with {metrics['entities']} entities:")
    scores = [
        (name, *(f"{100 * metrics[f'{prefix}_micro_{key}']:.1f}" for key in "prf"))
        for name, prefix in (("raw", "rel"), ("adjusted", "rel_adjusted"))
    ]
    header = ("", "Precision", "Recall", "F1")
    print(wasabi.table(scores, header=header, divider=True, aligns=("l", "r", "r", "r")))

    doc = spacy.load(args.model)(args.text)
    print(doc.text)
    found = [(r.head.text, r.label, r.tail.text, f"{r.score:.2f}") for r in doc._.relations]
    if found:
        print(wasabi.table(found, header=("Head", "Relation", "Tail", "Score"), divider=True))
    else:
        print(f"\nNo relations found. The entities: {', '.join(map(str, doc.ents)) or 'none'}.")


if __name__ == "__main__":
    main()
