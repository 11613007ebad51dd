"""The graph of a news article, from its string, against model-labelled facts of Wikinews."""

import csv
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import spacy
import srsly
from common import ROOT, fold, holds_or_lies_in, make_parser, print_table
from spacy.tokens import Doc

from spacy_relshift import build_graph
from spacy_relshift.assembly.pipelines import load_pipeline

sys.path.append(str(ROOT / "scripts" / "ready"))
from passages import SYMMETRIC, read_wikinews

DEV = ROOT / "assets" / "ready" / "news-dev.jsonl"

Triple = tuple[str, str, str]


class Article(NamedTuple):
    """allowed (list[Triple]): Facts that are neither right nor wrong."""

    id: str
    text: str
    want: list[Triple]
    allowed: list[Triple]
    aliases: dict[str, list[str]]


class Verdict(NamedTuple):
    """kind (str): "right" or "wrong" for an edge, and "missed" for a wanted fact."""

    kind: str
    head: str
    label: str
    tail: str
    evidence: str
    article: str
    score: float = 0.0


def read_articles(data: Path, split: str = "dev") -> list[Article]:
    if split == "test":
        rows = list(srsly.read_jsonl(data / "wikinews" / "facts.jsonl"))
    else:
        texts = read_wikinews(data)
        rows = [{**row, "text": texts[row["id"]]} for row in srsly.read_jsonl(DEV)]
    return [Article(*(row[key] for key in Article._fields)) for row in rows]


def is_match(article: Article, edge: Triple, fact: Triple) -> bool:
    def is_same(found: str, name: str) -> bool:
        names = [name, *article.aliases.get(name, ())]
        return any(holds_or_lies_in(fold(found), fold(other)) for other in names)

    (head, label, tail), orders = edge, [fact[::2]]
    if label in SYMMETRIC:
        orders.append(fact[::-2])
    return label == fact[1] and any(is_same(head, a) and is_same(tail, b) for a, b in orders)


def judge(article: Article, doc: Doc) -> Iterator[Verdict]:
    """An edge finds one wanted fact at most. One that repeats a wanted fact is not counted."""
    graph, left = build_graph([doc]), list(article.want)
    for head, tail, edge in graph.edges(data=True):
        found = graph.nodes[head]["name"], edge["label"], graph.nodes[tail]["name"]
        if matched := [fact for fact in left if is_match(article, found, fact)]:
            # "Yorkshire" matches both itself and "South Yorkshire".
            left.remove(min(matched, key=lambda f: list(map(fold, f)) != list(map(fold, found))))
        elif any(is_match(article, found, fact) for fact in [*article.want, *article.allowed]):
            continue
        kind = "right" if matched else "wrong"
        yield Verdict(kind, *found, edge["evidence"][0], article.id, edge["confidence"])
    yield from (Verdict("missed", *fact, "", article.id) for fact in left)


def judge_docs(
    articles: Iterable[Article], docs: Iterable[Doc], labels: Collection[str] | None = None
) -> list[Verdict]:
    """labels (Collection[str] | None): Leave out the edges and the facts of any other label."""
    verdicts = (verdict for item in zip(articles, docs, strict=True) for verdict in judge(*item))
    return [verdict for verdict in verdicts if labels is None or verdict.label in labels]


def measure(verdicts: Iterable[Verdict]) -> list[float]:
    """Precision, recall and F1, from 0 to 100."""
    counts = Counter(verdict.kind for verdict in verdicts)
    found, wanted = (counts["right"] + counts[kind] for kind in ("wrong", "missed"))
    return [100 * counts["right"] / (n or 1) for n in (found, wanted, (found + wanted) / 2)]


def list_labels(nlp: spacy.Language) -> set[str]:
    return {label for _, pipe in nlp.pipeline for label in getattr(pipe, "labels", ())}


def report(verdicts: list[Verdict]) -> None:
    groups = {
        label: [verdict for verdict in verdicts if verdict.label == label]
        for label in sorted({verdict.label for verdict in verdicts})
    }
    rows = [
        [title, sum(verdict.kind != "wrong" for verdict in group), *measure(group)]
        for title, group in {**groups, "All": verdicts}.items()
    ]
    print_table(["Label", "Wanted", "Precision", "Recall", "F1"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("pipeline", help="a saved or installed pipeline")
    parser.add_argument("--split", choices=["dev", "test"], default="dev")
    parser.add_argument("--limit", type=int, help="read only the first so many articles")
    parser.add_argument("--own-labels", action="store_true", help="only the pipeline's labels")
    parser.add_argument("--errors", action="store_true", help="list what is wrong or missed")
    args = parser.parse_args()
    articles, nlp = read_articles(args.data, args.split)[: args.limit], load_pipeline(args.pipeline)
    docs = nlp.pipe(article.text for article in articles)
    verdicts = judge_docs(articles, docs, list_labels(nlp) if args.own_labels else None)
    if args.errors:
        csv.writer(sys.stdout, "excel-tab").writerows(v for v in verdicts if v.kind != "right")
    report(verdicts)


if __name__ == "__main__":
    main()
