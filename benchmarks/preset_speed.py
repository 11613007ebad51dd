"""The presets' throughput, strings in and relations read, as ratios of CPU time on one thread.

Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1.
"""

import spacy
import torch
from common import get_splits, make_parser, print_table
from plain_text import read_cost, train_preset
from spacy.util import minibatch
from speed import race, read_all

from spacy_relshift.corpus.io.corpora import read_corpus


def make_plain_pass(name: str):
    """A transformer's forward pass in float32, over batches of 32 texts as they come."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    @torch.inference_mode()
    def run(texts: list[str]) -> None:
        for batch in minibatch(texts, 32):
            network(**tokenizer(batch, padding=True, return_tensors="pt"))

    return run


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--base", default="en_core_web_sm")
    parser.add_argument("--presets", nargs="+", default=["fast", "accurate"])
    parser.add_argument("--set", default="conll04")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--against", metavar="ENCODER", help="another for the accurate preset")
    args = parser.parse_args()
    torch.set_num_threads(1)
    test = get_splits(args, args.set.partition("@")[0]).test
    docs = list(read_corpus(test, spacy.blank("en")))
    texts, n_words = [doc.text for doc in docs], sum(map(len, docs))

    rows = []
    for preset in args.presets:
        nlp = spacy.load(path := train_preset(args, args.set, preset))
        if preset == "fast":
            base = spacy.load(args.base, enable=["ner"])
            baseline = texts.copy, lambda texts, base=base: [doc.ents for doc in base.pipe(texts)]
        elif args.against:
            other = spacy.load(rival := train_preset(args, args.set, preset, encoder=args.against))
            baseline = texts.copy, lambda texts, other=other: read_all(other.pipe(texts))
            print(f"Training took {read_cost(path) / read_cost(rival):.2f}× the CPU time")
        else:
            baseline = texts.copy, make_plain_pass(nlp.config["paths"]["transformer"])
        ours = texts.copy, lambda texts, nlp=nlp: read_all(nlp.pipe(texts))
        seconds = race({"ours": ours, "baseline": baseline}, args.rounds)
        short = " ".join(texts[:100])
        sizes = {n: (lambda n=n, t=short: [" ".join([t] * n)], ours[1]) for n in (1, 10)}
        by_size = race(sizes, 2)
        ratios = seconds["baseline"] / seconds["ours"], by_size[10] / by_size[1]
        rows.append([preset, f"{n_words / seconds['ours']:,.0f}", *(f"{r:.2f}×" for r in ratios)])
    print_table(["Preset", "Words a second", "Against the baseline", "Ten times the Doc"], rows)


if __name__ == "__main__":
    main()
