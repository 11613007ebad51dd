"""The language model at OPENAI_BASE_URL, on a random sample of CoNLL04's test set."""

import random
import time

import spacy
from common import ROOT, get_splits, make_parser, print_table, score_typed_pairs

from spacy_relshift.corpus.io.corpora import read_corpus, write_corpus
from spacy_relshift.corpus.reader import make_example
from spacy_relshift.evaluation.scorer import score_entities, score_relations
from spacy_relshift.teachers.llm.failures import skipping_unanswered
from spacy_relshift.workflows.zero_shot import zero_shot

ENTITIES = ("gold", "predicted")


def measure(nlp: spacy.Language, examples: list) -> list:
    """The relations of a sentence that fails count as missed."""
    start = time.perf_counter()
    with skipping_unanswered(nlp) as failed:
        list(nlp.pipe(example.predicted for example in examples))
    scores = score_relations(examples)
    figures = [*(scores[f"rel_micro_{key}"] for key in "prf"), score_entities(examples)["ents_f"]]
    return [*(100.0 * figure for figure in figures), len(failed), time.perf_counter() - start]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("model", help="the model's name on the server")
    parser.add_argument("--size", type=int, default=40, help="how many sentences to draw")
    parser.add_argument("--entities", nargs="+", choices=ENTITIES, default=ENTITIES)
    args = parser.parse_args()
    splits = get_splits(args, "conll04")
    nlp = zero_shot(ROOT / "benchmarks/schemas/conll04.yml", args.runs / "llm", llm=args.model)
    docs = random.Random(0).sample(list(read_corpus(splits.test, nlp)), args.size)
    write_corpus(docs, drawn := args.runs / "conll04-drawn.spacy")
    print(f"{len(docs)} sentences, {sum(len(doc._.relations) for doc in docs)} relations")
    rows = [
        [name, *measure(nlp, [make_example(nlp, doc, gold_entities=gold) for doc in docs])]
        for name, gold in ((name, name == "gold") for name in args.entities)
    ]
    print_table(["Entities", "Precision", "Recall", "F1", "Entity F1", "Failed", "Seconds"], rows)
    print(f"Baseline, with gold entities: {score_typed_pairs(splits.train, drawn):.1f}")


if __name__ == "__main__":
    main()
