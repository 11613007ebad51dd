"""The graph of a Wikipedia introduction, from its string and no labels, against Re-DocRED."""

import argparse
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import spacy
import srsly
from common import fold, holds_or_lies_in, make_parser, print_table, remembering
from spacy.tokens import Doc, Span

from spacy_relshift import build_graph
from spacy_relshift.coref.resolver import Resolver
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.teachers.zero_shot.weighing import Tuning
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.zero_shot import zero_shot

SCHEMA = Path(__file__).with_name("schemas") / "wikipedia.yml"
LABELS = set(srsly.read_yaml(SCHEMA))
SYMMETRIC = {"P26"}
N_TEST, N_DEV = 30, 80
PARTS = ("names", "pronouns", "types", "constants", "layout")
# What a pipeline of format 1 does.
OLD = (*PARTS, "screen")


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


def list_name_pairs(article: Article, nlp: spacy.Language) -> Iterator[tuple[bool, bool, bool]]:
    """Give the resolver the gold mentions. For each pair of names that it or the annotators join:
    whether it does, whether they do, and whether the two differ. An equal pair is two mentions."""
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
    resolved = Resolver(pronouns=False)(doc, spans)
    named = [(fold(s.text), s.kb_id_ or fold(s.text), gold[s.start, s.end][0]) for s in resolved]
    for first, second in combinations(named, 2):
        yield first[1] == second[1], first[2] == second[2], first[0] != second[0]


def resolver(args: argparse.Namespace) -> None:
    articles, nlp, rows = choose_articles(args), spacy.blank("en"), []
    pairs = Counter(pair for article in articles for pair in list_name_pairs(article, nlp))
    for title, kinds in (("All pairs of names", (True, False)), ("Those that differ", (True,))):
        right, wrong, missed = (
            sum(pairs[*key, kind] for kind in kinds)
            for key in ((True, True), (True, False), (False, True))
        )
        rows.append([title, right + missed, *(100 * right / (right + n) for n in (wrong, missed))])
    same, found = (
        sum(pairs[a, b, False] for a in (True, False) for b in bs) for bs in ([True], [True, False])
    )
    rows.append(
        ["Baseline: equal names alone", rows[0][1], 100 * same / found, 100 * same / rows[0][1]]
    )
    print_table([f"{len(articles)} documents", "Gold pairs", "Precision", "Recall"], rows)


def choose_articles(args: argparse.Namespace) -> list[Article]:
    test, dev, _ = read_articles(args.data)
    return test if args.split == "test" else dev[:N_DEV]


def make_teacher(args: argparse.Namespace) -> spacy.Language:
    path = args.runs / "wikipedia-teacher"
    args.runs.mkdir(parents=True, exist_ok=True)
    return zero_shot(SCHEMA, path, entities_from=args.entities_from)


@contextmanager
def switching_off(nlp: spacy.Language, *parts: str) -> Iterator[None]:
    pipe = nlp.get_pipe("zero_shot_relation_extractor")
    kept = pipe.tuning, pipe.grouping, pipe.suggester
    pipe.grouping = Resolver("names" not in parts, "pronouns" not in parts)
    if "constants" in parts:
        limits = {key: getattr(pipe.tuning, key) for key in ("type_limits", "screen_limits")}
        pipe.tuning, pipe.suggester = Tuning(**limits), PairSuggester(max_distance=30)
    if "types" in parts:
        pipe.tuning = pipe.tuning._replace(type_limits=())
    if "screen" in parts:
        pipe.tuning, pipe.grouping = pipe.tuning._replace(screen_limits=()), None
    is_layout = ("layout", "restore", "possessives")
    off = [name for name in nlp.pipe_names if "layout" in parts and name.endswith(is_layout)]
    with nlp.select_pipes(disable=off):
        yield
    pipe.tuning, pipe.grouping, pipe.suggester = kept


def graph(args: argparse.Namespace) -> None:
    articles, nlp, rows = choose_articles(args), make_teacher(args), []
    texts = [article.text for article in articles]
    for title, parts in {"All on": (), **{f"No {p}": (p,) for p in PARTS}, "All off": OLD}.items():
        with remembering(args, nlp), switching_off(nlp, *parts):
            rows.append([title, *measure(articles, docs := list(nlp.pipe(texts)))])
        print(rows[-1], file=sys.stderr)
    for doc in docs:
        found = doc._.relation_candidates
        doc._.relations = [(c.head, c.tail, k) for c in found for k in LABELS if c.scores[k]]
    rows.append(["Baseline: every pair whose types fit", *measure(articles, docs)])
    print_table([args.split, "Precision", "Recall", "F1"], rows)


def student(args: argparse.Namespace) -> None:
    (_, dev, rest), teacher = read_articles(args.data), make_teacher(args)
    texts = args.runs / "wikipedia-texts.jsonl"
    srsly.write_jsonl(texts, ({"text": article.text} for article in [*dev, *rest][:150]))
    with remembering(args, teacher):
        # As many steps as it would choose. Given them, it keeps even a poor student.
        result = distil(teacher, texts, args.runs / "wikipedia-student", steps=1590, say=print)
    articles, nlp = choose_articles(args), spacy.load(args.runs / "wikipedia-student")
    scores = measure(articles, nlp.pipe(article.text for article in articles))
    row = ["fast student", *scores, 100 * result.agreement["rel_adjusted_micro_f"]]
    print_table([args.split, "Precision", "Recall", "F1", "Agreement"], [row])


def speed(args: argparse.Namespace) -> None:
    """With nothing remembered, on the first ten documents."""
    nlp, rows = make_teacher(args), []
    model = nlp.get_pipe("zero_shot_relation_extractor").load_model()
    for title, parts in {"All off": OLD, "Only screening on": PARTS, "All on": ()}.items():
        model.answers, model.screen.answers = {}, {}
        start = time.process_time()
        with switching_off(nlp, *parts):
            list(nlp.pipe(article.text for article in choose_articles(args)[:10]))
        seconds = time.process_time() - start
        rows.append([title, seconds, f"{(rows[0][1] if rows else seconds) / seconds:.2f}"])
    print_table(["", "CPU seconds", "Throughput"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (graph, resolver, student, speed)}
    parser = make_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--entities-from", help="by default, the ready model")
    args = parser.parse_args()
    for name in args.parts:
        parts[name](args)


if __name__ == "__main__":
    main()
