"""The ready model from strings, with its default thresholds, beside a trivial baseline."""

import argparse
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable
from itertools import pairwise, permutations
from statistics import harmonic_mean
from typing import Any

import news
import spacy
import torch
import wikipedia
from common import ROOT, make_parser, print_table
from spacy.tokens import Doc

from spacy_relshift import build_graph
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.models.transformer.loading import Checkpoint
from spacy_relshift.models.transformer.sources import ENTAILMENT_MODEL

sys.path.append(str(ROOT / "scripts" / "ready"))
from public import KNOWLEDGENET, read_sentences

NOT_SCORED = {"DATE_OF_BIRTH", "DATE_OF_DEATH", "NATIONALITY", "POLITICAL_AFFILIATION"}
# Each label's property, which points the other way if the second item says so.
WIKIDATA = {
    "born_in": ("P19", False),
    "died_in": ("P20", False),
    "born_on": ("P569", False),
    "studied_at": ("P69", False),
    "married_to": ("P26", False),
    "based_in": ("P159", False),
    "founded_in": ("P571", False),
    "child_of": ("P40", True),
    "founded": ("P112", True),
}
COMMONEST = {
    ("PERSON", "ORG"): "works_for",
    ("PERSON", "LOC"): "born_in",
    ("PERSON", "DATE"): "born_on",
    ("ORG", "LOC"): "based_in",
    ("ORG", "DATE"): "founded_in",
    ("LOC", "LOC"): "located_in",
}


def guess(doc: Doc) -> Doc:
    """The baseline: two of the model's mentions in a sentence get a usual label of their types."""
    pairs = (pair for sentence in doc.sents for pair in permutations(sentence.ents, 2))
    typed = ((head, tail, COMMONEST.get((head.label_, tail.label_))) for head, tail in pairs)
    doc._.relations, doc._.facts = [relation for relation in typed if relation[2]], None
    return doc


def compare(title: str, docs: list[Doc], measure: Callable[[list[Doc]], list[float]]) -> None:
    rows = [["The model", *measure(docs)], ["Baseline", *measure(list(map(guess, docs)))]]
    print_table([title, "Precision", "Recall", "F1"], rows)


def to_scores(right: int, found: int, matched: int, wanted: int) -> list[float]:
    precision, recall = 100 * right / max(found, 1), 100 * matched / wanted
    return [precision, recall, 2 * precision * recall / (precision + recall or 1)]


def wikinews(args: argparse.Namespace, nlp: spacy.Language) -> None:
    articles = news.read_articles(args.data, args.split)
    docs = list(nlp.pipe(article.text for article in articles))
    news.report(verdicts := news.judge_docs(articles, docs))
    rows = []
    for low, high in pairwise([0.5, 0.7, 0.85, 0.95, 1.0]):
        edges = [verdict for verdict in verdicts if low < verdict.score <= high]
        totals = sum(e.score for e in edges), sum(e.kind == "right" for e in edges)
        rows.append(
            [f"{low} to {high}", len(edges), *(100 * n / (len(edges) or 1) for n in totals)]
        )
    print_table(["Score", "Facts", "Mean score", "Right"], rows)
    compare("Wikinews", docs, lambda docs: news.measure(news.judge_docs(articles, docs)))


def knowledgenet(args: argparse.Namespace, nlp: spacy.Language) -> None:
    """Fold 4, whatever the split: the others were trained on."""
    fold = read_sentences(args.data, "4").values()
    sentences = [(text, read) for text, read in fold if read.keys() - NOT_SCORED]

    def overlap(one: Any, other: Any) -> bool:
        return all(one[i] < other[i + 1] and other[i] < one[i + 1] for i in (0, 2))

    def measure(docs: list[Doc]) -> list[float]:
        counts: Counter[str] = Counter()
        for (_, read), doc in zip(sentences, docs, strict=True):
            for name in read.keys() - NOT_SCORED:
                *_, is_reversed, labels = KNOWLEDGENET[name]
                labels = ("leads",) if name == "CEO" else labels
                ends = ((r.head, r.tail) for r in doc._.relations if r.label in labels)
                ends = (pair[::-1] if is_reversed else pair for pair in ends)
                found = {(a.start_char, a.end_char, b.start_char, b.end_char) for a, b in ends}
                gold = set(map(tuple, read[name]))
                if name == "SPOUSE":
                    found, gold = ({min(x, x[2:] + x[:2]) for x in xs} for xs in (found, gold))
                counts.update(found=len(found), wanted=len(gold))
                counts["right"] += sum(any(overlap(x, y) for y in gold) for x in found)
                counts["matched"] += sum(any(overlap(x, y) for x in found) for y in gold)
        return to_scores(*(counts[key] for key in ("right", "found", "matched", "wanted")))

    docs = list(nlp.pipe(text for text, _ in sentences))
    compare(f"KnowledgeNet, {len(docs):,} sentences", docs, measure)


def introductions(args: argparse.Namespace, nlp: spacy.Language) -> None:
    articles, scored = wikipedia.choose_articles(args), {name for name, _ in WIKIDATA.values()}

    def measure(docs: list[Doc]) -> list[float]:
        right = found = wanted = 0
        for article, doc in zip(articles, docs, strict=True):
            graph, gold = build_graph([doc]), {fact for fact in article.facts if fact[1] in scored}
            edges = []
            for *ends, label in graph.edges(data="label"):
                if label in WIKIDATA:
                    name, is_reversed = WIKIDATA[label]
                    names = (graph.nodes[end]["name"] for end in ends[:: -1 if is_reversed else 1])
                    head, tail = (wikipedia.find_entity(article, text) for text in names)
                    edges.append(wikipedia.order(head, name, tail))
            right, found, wanted = (
                right + len(gold & {*edges}),
                found + len(edges),
                wanted + len(gold),
            )
        return to_scores(right, found, right, wanted)

    compare("Wikipedia", list(nlp.pipe(article.text for article in articles)), measure)


def speed(args: argparse.Namespace, nlp: spacy.Language) -> None:
    """On one thread, against a plain pass of an encoder the size of GLiNER2's."""
    torch.set_num_threads(1)
    texts = [article.text for article in news.read_articles(args.data, "test")]
    long_text = "\n\n".join(article.text for article in news.read_articles(args.data, "dev"))

    def rate(run: Callable[[Any], Any], texts: list[str]) -> float:
        start = time.process_time()
        list(map(run, texts))
        return sum(len(text.split()) for text in texts) / (time.process_time() - start)

    nlp("The first text is slow, because the weights are rounded for it.")
    long_rate = rate(nlp, [long_text])
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    base = Checkpoint(ENTAILMENT_MODEL)
    network = base.load_network().eval().requires_grad_(False)

    def read_plainly(text: str) -> None:
        network(**base.tokenizer(text, return_tensors="pt", verbose=False))

    # They take turns, so that a busy spell slows both.
    turns = [(rate(nlp, texts[i::4]), rate(read_plainly, texts[i::16])) for i in range(4)]
    ready, plain = map(harmonic_mean, zip(*turns, strict=True))
    rows = {"The ready model": ready, "On one long text": long_rate, "A base-size DeBERTa": plain}
    print_table(["", "Words a second", "Ratio"], [[*row, row[1] / plain] for row in rows.items()])


def main() -> None:
    parts = {part.__name__: part for part in (wikinews, knowledgenet, introductions, speed)}
    parser = make_parser(__doc__)
    parser.add_argument("--pipeline", default="spacy_relshift")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    nlp = load_pipeline(args.pipeline)
    for name in args.parts:
        parts[name](args, nlp)


if __name__ == "__main__":
    main()
