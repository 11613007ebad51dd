"""Whether `sample --strategy uncertain` picks better sentences to annotate than chance does.

A model of 150 CoNLL04 sentences picks 100 more from the rest, whose gold labels stand for the
user's corrections.
"""

from statistics import mean

import spacy
from common import get_splits, make_parser, print_table
from plain_text import train_preset

from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.sample import STRATEGIES, sample
from spacy_relshift.workflows.train.command import train

N_MORE = 100


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    splits = get_splits(args, "conll04")
    pool = list(read_corpus(splits.train, spacy.blank("en")))

    scores: dict[str, list[float]] = {name: [] for name in ("150 sentences", *STRATEGIES)}
    for seed in range(args.seeds):
        first = train_preset(args, "conll04-few", args.preset, seed)
        folder, few = first.parent, first.parent / "few.spacy"
        models = [first, *(folder / strategy for strategy in STRATEGIES)]
        for strategy in (name for name in STRATEGIES if not (folder / name).exists()):
            options = {"size": N_MORE, "strategy": strategy, "exclude": [few], "seed": seed}
            drawn = sample(first, splits.train, folder / f"{strategy}.jsonl", **options).records
            chosen = [next(doc for doc in pool if record.text in doc.text) for record in drawn]
            write_corpus(chosen, more := folder / f"{strategy}.spacy")
            train([few, more], folder / strategy, preset=args.preset, seed=seed)
        for found, model in zip(scores.values(), models, strict=True):
            found.append(100 * evaluate(model, splits.test)["typed_micro_f"])
    rows = [[name, mean(f1s), " ".join(f"{f1:.1f}" for f1 in f1s)] for name, f1s in scores.items()]
    print_table(["Trained on", "Mean F1", "By seed"], rows)


if __name__ == "__main__":
    main()
