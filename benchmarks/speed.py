"""What the default extractor and the adjuster cost, as ratios of CPU time on one thread.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1. Each time is the least of several rounds, in
which the things compared take turns.
"""

import multiprocessing
import resource
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import spacy
import torch
from common import get_splits, make_parser, print_table, train
from spacy.tokens import Doc, Span

from spacy_relshift import NO_RELATION
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.reader import make_example

TOK2VEC = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "width": 96,
    "depth": 2,
    "embed_size": 2000,
    "window_size": 1,
    "maxout_pieces": 3,
    "subword_features": True,
    "pretrained_vectors": None,
}
ONTONOTES_TO_CONLL04 = {"PERSON": "Peop", "ORG": "Org", "GPE": "Loc", "LOC": "Loc"}


def load(model: Path) -> spacy.Language:
    torch.set_num_threads(1)
    nlp = spacy.load(model)
    nlp.add_pipe("label_shift_adjuster", config={"target_priors": {NO_RELATION: 0.9}})
    return nlp


def race(runs: Mapping[str, tuple[Callable, Callable]], rounds: int) -> dict[str, float]:
    """Time each `run(prepare())`, leaving out `prepare`."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, (prepare, run) in runs.items():
            inputs = prepare()
            start = time.process_time()
            run(inputs)
            best[name] = min(best[name], time.process_time() - start)
    return best


def read_all(docs) -> int:
    return sum(len(doc._.relations) for doc in docs)


def against_tok2vec(model: Path, corpus: Path, rounds: int) -> tuple[float, float, float]:
    """RETURNS: The throughput ratio, the adjuster's share of the extractor, and words a second."""
    nlp = load(model)
    extractor, adjuster = (pipe for _, pipe in nlp.pipeline)
    baseline = spacy.blank("en", vocab=nlp.vocab)
    baseline.add_pipe("tok2vec", config={"model": TOK2VEC})
    baseline.initialize()
    gold = list(read_corpus(corpus, nlp))

    def fresh() -> list[Doc]:
        return [make_example(nlp, doc, gold_entities=True).predicted for doc in gold]

    size = nlp.batch_size
    seconds = race(
        {
            "tok2vec": (fresh, lambda docs: list(baseline.pipe(docs, batch_size=size))),
            "both": (fresh, lambda docs: read_all(nlp.pipe(docs))),
            "extractor": (fresh, lambda docs: list(extractor.pipe(docs, batch_size=size))),
            "adjuster": (
                lambda: list(extractor.pipe(fresh(), batch_size=size)),
                lambda docs: list(adjuster.pipe(docs, batch_size=size)),
            ),
        },
        rounds,
    )
    return (
        seconds["tok2vec"] / seconds["both"],
        seconds["adjuster"] / seconds["extractor"],
        sum(map(len, gold)) / seconds["both"],
    )


def on_top_of(base: str, model: Path, corpus: Path, rounds: int) -> float:
    """The share that both components add to a whole pipeline, on plain text."""
    nlp, source = spacy.load(base), load(model)
    for name in source.pipe_names:
        nlp.add_pipe(name, source=source)
    # Every other type of entity is kept too, which makes the most candidates.
    types = dict.fromkeys(nlp.get_pipe("ner").labels, "Other")
    nlp.get_pipe("relation_extractor").entity_map = {**types, **ONTONOTES_TO_CONLL04}
    texts = [doc.text for doc in read_corpus(corpus, nlp)]

    def run_base(texts: list[str]) -> list[Doc]:
        return list(nlp.pipe(texts, disable=source.pipe_names))

    base_names = [name for name in nlp.pipe_names if name not in source.pipe_names]
    seconds = race(
        {
            "base": (texts.copy, run_base),
            "ours": (lambda: run_base(texts), lambda d: read_all(nlp.pipe(d, disable=base_names))),
        },
        rounds,
    )
    return seconds["ours"] / seconds["base"]


def long_docs(model: Path, corpus: Path, shapes: list[tuple[int, int, int]]) -> tuple[list, float]:
    """Time Docs of some (tokens, entities, tokens a sentence or 0), and give the peak megabytes."""
    nlp = load(model)
    words = [token.text for doc in read_corpus(corpus, nlp) for token in doc]

    def make(n_tokens: int, n_entities: int, sentence: int) -> Doc:
        doc = Doc(
            nlp.vocab,
            words=[words[i % len(words)] for i in range(n_tokens)],
            sent_starts=[i % sentence == 0 for i in range(n_tokens)] if sentence else None,
        )
        starts = enumerate(range(0, n_tokens, n_tokens // n_entities))
        doc.set_ents([Span(doc, i, i + 1, ("Peop", "Loc", "Org")[n % 3]) for n, i in starts])
        return doc

    runs = {s: (lambda s=s: make(*s), lambda doc: nlp(doc)._.relations) for s in shapes}
    return list(race(runs, 3).values()), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--base", default="en_core_web_sm")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    splits = {name: get_splits(args, name) for name in ("conll04", "scierc")}
    models = {name: train(args, "default", parts) for name, parts in splits.items()}
    model, corpus = models["conll04"], splits["conll04"].train

    rows = []
    # Peak memory is a process's own, so each of these gets a new one while this one is small.
    spawn = multiprocessing.get_context("spawn")
    for name, shapes in {
        "100,000 tokens, 5,000 entities, sentences": [(10_000, 500, 40), (100_000, 5000, 40)],
        "100,000 tokens, 5,000 entities, no boundaries": [(10_000, 500, 0), (100_000, 5000, 0)],
        "500 entities in 1,000 tokens, one sentence": [(1000, 500, 0)],
    }.items():
        with ProcessPoolExecutor(1, spawn) as pool:
            seconds, megabytes = pool.submit(long_docs, model, corpus, shapes).result()
        ratio = f"{seconds[1] / seconds[0]:.1f}× a tenth, " if len(seconds) > 1 else ""
        rows.append([name, f"{ratio}{megabytes:,.0f} MB"])
    for name, parts in splits.items():
        ratio, share, speed = against_tok2vec(models[name], parts.train, args.rounds)
        rows.append([f"{name}: throughput against tok2vec", f"{ratio:.2f}× ({speed:,.0f} words/s)"])
        rows.append([f"{name}: adjuster against extractor", f"{share:.1%}"])
    rows.append(["Added to the base pipeline", f"{on_top_of(args.base, model, corpus, 3):.1%}"])
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
