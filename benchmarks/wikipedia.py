"""The graph of a Wikipedia introduction, from its string and no labels, against Re-DocRED."""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import spacy
import srsly
from common import print_table
from spacy.tokens import Doc, Span

from spacy_relshift import build_graph
from spacy_relshift.doc.names import fold_text
from spacy_relshift.pipeline.grouping.resolver import Resolver

SCHEMA = Path(__file__).with_name("schemas") / "wikipedia.yml"
LABELS = set(srsly.read_yaml(SCHEMA))
SYMMETRIC = {"P26"}
N_TEST = 30


class Article(NamedTuple):
    """names (list[set[str]]): Each gold entity's, folded. facts: (head, label, tail) among them."""

    text: str
    names: list[set[str]]
    facts: set[tuple[int, str, int]]
    source: dict


def read_articles(data: Path) -> tuple[list[Article], list[Article], list[Article]]:
    """The first 30 with three facts or more, the others that have as many, and the rest."""
    rich, rest = [], []
    for item in json.loads((data / "redocred" / "dev_revised.json").read_bytes()):
        facts = {order(f["h"], f["r"], f["t"]) for f in item["labels"] if f["r"] in LABELS}
        names = [{fold(mention["name"]) for mention in entity} for entity in item["vertexSet"]]
        text = " ".join(map(join_words, item["sents"]))
        (rich if len(facts) >= 3 else rest).append(Article(text, names, facts, item))
    return rich[:N_TEST], rich[N_TEST:], rest


def join_words(words: list[str]) -> str:
    text = " ".join(" ".join(words).split())
    text = re.sub(r'" ([^"]*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]”]|['’]s\b|n't\b)|(?<=[(\[“$]) ", "", text)
    return text.replace(" - ", "-")


def fold(name: str) -> str:
    words = re.findall(r"\w+", re.sub(r"\s?['’]s\b", "", fold_text(name)))
    return " ".join(word for word in words if word != "the")


def order(head: int, label: str, tail: int) -> tuple[int, str, int]:
    return (tail, label, head) if label in SYMMETRIC and tail < head else (head, label, tail)


def find_entity(article: Article, name: str) -> int:
    """The gold entity with that name, or else one that holds it or lies in it. -1 for none."""
    name, numbered = fold(name), list(enumerate(article.names))
    equal = (number for number, names in numbered if name in names)
    near = (
        number
        for number, names in numbered
        if any(f" {name} " in f" {other} " or f" {other} " in f" {name} " for other in names)
    )
    return next(equal, next(near, -1))


def judge(article: Article, doc: Doc) -> Iterator[tuple[bool, str, str, str]]:
    """Each edge of a Doc's graph. A second edge for a gold fact is wrong."""
    graph, left = build_graph([doc]), set(article.facts)
    for *ends, edge in graph.edges(data=True):
        head, tail = (graph.nodes[end]["name"] for end in ends)
        fact = order(find_entity(article, head), edge["label"], find_entity(article, tail))
        yield fact in left, head, edge["label"], tail
        left.discard(fact)


def measure(articles: list[Article], docs: Iterator[Doc]) -> list[float]:
    edges = [edge[0] for item in zip(articles, docs, strict=True) for edge in judge(*item)]
    right, n_gold = sum(edges), sum(len(article.facts) for article in articles)
    return [100 * right / n for n in (max(len(edges), 1), n_gold, (len(edges) + n_gold) / 2)]


def list_name_pairs(article: Article, nlp: spacy.Language) -> Iterator[tuple[bool, bool, str, str]]:
    """Give the resolver the gold mentions. For each pair of different names, whether it merged
    them and whether they are one entity."""
    item, starts = article.source, [0]
    for sentence in item["sents"]:
        starts.append(starts[-1] + len(sentence))
    words = [word.strip() or "_" for sentence in item["sents"] for word in sentence]
    doc = Doc(nlp.vocab, words=words, sent_starts=[i in starts for i in range(len(words))])
    gold = {}
    for number, entity in enumerate(item["vertexSet"]):
        for mention in entity:
            start, end = (starts[mention["sent_id"]] + index for index in mention["pos"])
            gold[start, end] = number, mention["type"]
    spans = [Span(doc, *place, gold[place][1]) for place in sorted(gold)]
    found: dict[str, set[str]] = defaultdict(set)
    for span in Resolver(pronouns=False)(doc, spans):
        found[span.kb_id_].add(fold(span.text))
    found.pop("", None)
    true: dict[int, set[str]] = defaultdict(set)
    for span in spans:
        true[gold[span.start, span.end][0]].add(fold(span.text))
    merged, same = (
        {pair for names in groups.values() for pair in combinations(sorted(names), 2)}
        for groups in (found, true)
    )
    for pair in sorted(merged | same):
        yield pair in merged, pair in same, *pair


def resolver(args: argparse.Namespace) -> None:
    test, *others = read_articles(args.data)
    articles, nlp = test if args.split == "test" else [*others[0], *others[1]], spacy.blank("en")
    pairs = Counter(pair[:2] for article in articles for pair in list_name_pairs(article, nlp))
    merged, gold = (pairs[True, True] + pairs[key] for key in ((True, False), (False, True)))
    row = [len(articles), gold, *(100 * pairs[True, True] / n for n in (merged, gold))]
    print_table(["Documents", "Pairs of names", "Precision", "Recall"], [row])
