"""Discovery on FewRel: 100 pairs of each of 16 relations, in 16 clusters, over five seeds."""

import json
import statistics
import tempfile
import time
from pathlib import Path

import spacy
from common import make_parser, print_table

from spacy_relshift import discover
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.discovery import masked
from spacy_relshift.workflows.convert import convert

METRICS = ("b3_f", "v_measure", "ari", "hierarchical_f")


def read_hundred(data: Path, start: int) -> list:
    by_label = json.loads((data / "fewrel" / "val_wiki.json").read_text(encoding="utf8"))
    with tempfile.TemporaryDirectory() as tmp:
        source, corpus = Path(tmp) / "fewrel.json", Path(tmp) / "fewrel.spacy"
        source.write_text(json.dumps({k: v[start : start + 100] for k, v in by_label.items()}))
        convert(source, corpus, format="fewrel")
        return list(read_corpus(corpus, spacy.blank("en")))


def encode_only_once() -> None:
    """The language model's output doesn't depend on the seed, so the five runs share it."""
    read_prompts, outputs = masked.read_prompts, {}

    def remembered(contexts, encoder):
        if encoder not in outputs:
            outputs[encoder] = read_prompts(contexts, encoder)
        return outputs[encoder].copy()

    masked.read_prompts = remembered


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--vectors", help="a pipeline with word vectors, such as en_core_web_lg")
    parser.add_argument("--encoder", help="such as distilbert/distilroberta-base")
    parser.add_argument("--tuning", action="store_true", help="use the second hundred")
    args = parser.parse_args()
    docs = read_hundred(args.data, 100 if args.tuning else 0)
    encode_only_once()
    systems = {"term-document": None, "svd": None, "words": None}
    if args.vectors:
        systems["vectors"] = spacy.load(args.vectors)
    if args.encoder:
        systems["transformer"] = args.encoder

    rows = []
    for name, encoder in systems.items():
        runs, seconds = [], []
        for seed in range(5):
            start = time.process_time()
            result = discover(docs, clusters=16, representation=name, encoder=encoder, seed=seed)
            seconds.append(time.process_time() - start)
            runs.append(result.scores["clusters"])
        means = [100 * statistics.mean(run[metric] for run in runs) for metric in METRICS]
        spread = 100 * statistics.stdev(run["b3_f"] for run in runs)
        rows.append([name, means[0], spread, *means[1:], seconds[0]])
    baseline = [100 * result.scores["entity_types"][metric] for metric in METRICS]
    rows.append(["entity types only", baseline[0], 0.0, *baseline[1:], ""])
    print(f"{result.scores['n_pairs']:,} pairs")
    print_table(["", "B3 F1", "s.d.", "V-measure", "ARI", "Hierarchical F", "CPU s"], rows)


if __name__ == "__main__":
    main()
