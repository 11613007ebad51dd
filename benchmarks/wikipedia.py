"""Re-DocRED's Wikipedia introductions as strings, with the facts to score a graph against."""

import argparse
import json
import re
from pathlib import Path
from typing import NamedTuple

import srsly
from common import fold, holds_or_lies_in

SCHEMA = Path(__file__).with_name("schemas") / "wikipedia.yml"
LABELS = set(srsly.read_yaml(SCHEMA))
SYMMETRIC = {"P26"}
N_TEST, N_DEV = 30, 80


class Article(NamedTuple):
    """names (list[set[str]]): Each gold entity's, folded. facts: (head, label, tail) among them."""

    text: str
    names: list[set[str]]
    facts: set[tuple[int, str, int]]


def choose_articles(args: argparse.Namespace) -> list[Article]:
    """Of those with three facts or more, the first are the test set and the next the dev set."""
    articles = []
    for item in json.loads((args.data / "redocred" / "dev_revised.json").read_bytes()):
        facts = {order(f["h"], f["r"], f["t"]) for f in item["labels"] if f["r"] in LABELS}
        names = [{fold(mention["name"]) for mention in entity} for entity in item["vertexSet"]]
        text = " ".join(map(join_words, item["sents"]))
        if len(facts) >= 3:
            articles.append(Article(text, names, facts))
    return articles[:N_TEST] if args.split == "test" else articles[N_TEST : N_TEST + N_DEV]


def join_words(words: list[str]) -> str:
    text = " ".join(" ".join(words).split())
    text = re.sub(r'" ([^"]*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]”]|['’]s\b|n't\b)|(?<=[(\[“$]) ", "", text)
    return text.replace(" - ", "-")


def order(head: int, label: str, tail: int) -> tuple[int, str, int]:
    return (tail, label, head) if label in SYMMETRIC and tail < head else (head, label, tail)


def find_entity(article: Article, name: str) -> int:
    """The gold entity with that name, or else one that holds it or lies in it. -1 for none."""
    name, numbered = fold(name), list(enumerate(article.names))
    equal = (number for number, names in numbered if name in names)
    near = (
        number
        for number, names in numbered
        if any(holds_or_lies_in(name, other) for other in names)
    )
    return next(equal, next(near, -1))
