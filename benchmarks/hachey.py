"""Hachey's (2006) experiment on Re-DocRED: six systems on six entity-type pairs.

Each system is scored by hierarchical F, and the table goes through `relshift compare`. With --tune,
the settings are searched on six other type pairs instead.
"""

from dataclasses import replace
from itertools import product

import numpy
import spacy
from common import make_parser, print_table

from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.discovery.clustering import cluster
from spacy_relshift.discovery.contexts import Contexts
from spacy_relshift.discovery.features import number
from spacy_relshift.discovery.metrics import flat_scores, hierarchical_f, node_counts
from spacy_relshift.discovery.pairs import collect_pairs
from spacy_relshift.discovery.registry import Representation
from spacy_relshift.output.tables import open_table
from spacy_relshift.pipeline.suggester import PairSuggester
from spacy_relshift.workflows.convert import convert

# Hachey's pairs, with LOC for his GPE. Re-DocRED has no facilities, so LOC-LOC replaces PER-FAC.
TEST = ["LOC-ORG", "ORG-ORG", "LOC-LOC", "LOC-PER", "ORG-PER", "PER-PER"]
TUNING = ["MISC-PER", "MISC-MISC", "LOC-MISC", "MISC-ORG", "MISC-TIME", "PER-TIME"]
SYSTEMS = ["term-document", "cooccurrence", "svd", "lda-kl", "lda-sym", "lda-js"]
SEEDS = range(3)

COUNTS = {"window": [2, 5, 10], "weighting": ["count", "log", "ppmi"]}
GRIDS = {
    "term-document": {"weighting": ["tfidf", "count"]},
    "cooccurrence": COUNTS,
    "svd": {**COUNTS, "dimensions": [20, 50, 200]},
    "lda-kl": {"window": [2, 10], "topics": [5, 10, 20, 50, 100]},
}
SHARPNESS = [0.1, 0.3, 1, 3, 10]
# What --tune chose. `words`, the default representation, is not one of Hachey's systems.
TUNED = {
    "term-document": {"weighting": "count"},
    "cooccurrence": {"window": 5, "weighting": "count"},
    "svd": {"window": 10, "weighting": "count", "dimensions": 200},
    "lda-kl": {"window": 10, "topics": 20, "sharpness": 1},
    "lda-sym": {"window": 10, "topics": 20, "sharpness": 0.1},
    "lda-js": {"window": 10, "topics": 20, "sharpness": 3},
    "words": {},
}


def name_types(pair) -> str:
    return "-".join(sorted([pair.head.label_, pair.tail.label_]))


class Experiment:
    """The related same-sentence pairs of some type pairs. All the text is the background."""

    def __init__(self, docs, type_pairs):
        def keep(pair):
            return pair.gold and name_types(pair) in type_pairs and pair.head.sent == pair.tail.sent

        pairs = collect_pairs(docs, PairSuggester(), keep)
        self.contexts = Contexts([(pair.head, pair.tail) for pair in pairs])
        used = {pair.doc for pair in pairs}
        self.background = [doc for index, doc in enumerate(docs) if index not in used]
        self.groups = []
        for name in type_pairs:
            members = [i for i, pair in enumerate(pairs) if name_types(pair) == name]
            self.groups.append((members, number(pairs[i].gold for i in members)))

    def represent(self, system, seed=0, **settings):
        represent = Representation(system, settings)
        return represent(self.contexts, seed=seed, background=self.background)

    def score(self, features):
        """Hierarchical F, and B³ F1 with a cluster for each class, for each type pair."""
        scores = []
        for members, classes in self.groups:
            n_classes = classes.max() + 1
            result = cluster(replace(features, rows=features.rows[members]), n_classes)
            counts = node_counts(classes, result.leaves, result.tree, n_classes)
            flat = flat_scores(classes, result.clusters)
            scores.append([hierarchical_f(classes, [counts]), flat["b3_f"]])
        return 100 * numpy.array(scores)


def tune(experiment):
    trials = {system: [] for system in SYSTEMS}
    for system, grid in GRIDS.items():
        for values in product(*grid.values()):
            settings = dict(zip(grid, values, strict=True))
            features = experiment.represent(system, **settings)
            variants = [(system, settings, features)]
            if system == "lda-kl":
                # The three LDA systems differ only in how they compare the same distributions.
                variants = [
                    (
                        f"lda-{measure}",
                        {**settings, "sharpness": sharpness},
                        replace(features, measure=measure, sharpness=sharpness),
                    )
                    for measure, sharpness in product(["kl", "sym", "js"], SHARPNESS)
                ]
            for name, tried, variant in variants:
                trials[name].append((experiment.score(variant)[:, 0].mean(), str(tried)))
    rows = [[name, min(tried)[0], *max(tried)] for name, tried in trials.items()]
    print_table(["System", "Worst F", "Best F", "Settings"], rows)


def evaluate(experiment, folder):
    scores = {
        system: numpy.mean(
            [experiment.score(experiment.represent(system, seed, **settings)) for seed in SEEDS], 0
        )
        for system, settings in TUNED.items()
    }
    groups, empty = experiment.groups, experiment.contexts.between().getnnz(axis=1) == 0
    rows = [
        ["pairs", *(len(members) for members, _ in groups), "", ""],
        ["empty contexts", *(empty[members].sum() for members, _ in groups), "", ""],
        ["classes", *(classes.max() + 1 for _, classes in groups), "", ""],
    ]
    scores["one cluster"] = 100 * numpy.array(
        [[hierarchical_f(c, []), flat_scores(c, 0 * c)["b3_f"]] for _, c in groups]
    )
    rows += [[system, *table[:, 0], *table.mean(axis=0)] for system, table in scores.items()]
    print_table(["Hierarchical F", *TEST, "Mean", "Mean B3 F1"], rows)

    for table, systems in [("scores", SYSTEMS), ("divergences", SYSTEMS[3:])]:
        with open_table(folder / f"{table}.csv", ["data set", *systems]) as write_row:
            for index, name in enumerate(TEST):
                write_row([name, *(scores[system][index, 0] for system in systems)])
    for table, control in [
        ("scores", "term-document"),
        ("scores", "cooccurrence"),
        ("scores", "svd"),
        ("divergences", "lda-sym"),
    ]:
        arguments = [f"{folder / table}.csv", "--control", control]
        app(["compare", *arguments, "--output", f"{folder / control}.svg"], standalone_mode=False)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--tune", action="store_true", help="search the settings")
    args = parser.parse_args()
    corpus = args.runs / "hachey" / "redocred.spacy"
    if not corpus.exists():
        convert(args.data / "redocred" / "dev_revised.json", corpus)
    docs = list(read_corpus(corpus, spacy.blank("en")))
    if args.tune:
        tune(Experiment(docs, TUNING))
    else:
        evaluate(Experiment(docs, TEST), corpus.parent)


if __name__ == "__main__":
    main()
