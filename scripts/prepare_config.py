"""Write the config to train with: a preset's, fitted to the corpus, or a copy of vars.config."""

import argparse
import shutil
import sys
from pathlib import Path

from check_inputs import is_shipped
from confection import Config
from spacy.pipeline import Sentencizer

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.corpus.language import blank_pipeline
from spacy_relshift.doc.arguments import copy_sentences
from spacy_relshift.workflows.train.data import marks_one_pair
from spacy_relshift.workflows.train.plan import check_preset, has_transformers, make_plan

DEFAULT = Path("configs/default.cfg")
# Trained for longer, a model learns the shipped noisy labels by heart. It is then sure of every
# answer, and no adjustment can move it.
SHIPPED_STEPS = {"accurate": 540, "fast": 450, "default": 60}


def uses_preset(config: Path, base: str, corpus: Path, lang: str) -> bool:
    """Whether a preset learns the entities along with the relations."""
    if base or config.resolve() != DEFAULT.resolve():
        return False
    return not marks_one_pair(list(read_corpus(corpus, blank_pipeline(lang))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("data", help="the file that the training corpus was made from")
    parser.add_argument("output", type=Path)
    parser.add_argument("--preset", help="accurate, fast or auto")
    parser.add_argument("--base", default="")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--lang", default="en")
    parser.add_argument("--vectors", default="null")
    args = parser.parse_args()

    if args.preset and uses_preset(args.config, args.base, args.corpus, args.lang):
        plan_preset(args).to_disk(args.output, interpolate=False)
    elif is_shipped(args.data) and args.config.resolve() == DEFAULT.resolve():
        steps = SHIPPED_STEPS["default"]
        config = Config().from_disk(args.config, interpolate=False)
        config["training"].update(max_steps=steps, eval_frequency=steps // 2)
        config.to_disk(args.output, interpolate=False)
        print(f"The demo's corpus is small, so it trains for {steps} steps.")
    else:
        shutil.copyfile(args.config, args.output)


def plan_preset(args: argparse.Namespace) -> Config:
    """Make the choices that `relshift train` would."""
    vectors = None if args.vectors == "null" else args.vectors
    automatic = "accurate" if has_transformers() and not vectors else "fast"
    preset = check_preset(automatic if args.preset == "auto" else args.preset, None, vectors)
    nlp = blank_pipeline(args.lang)
    docs = list(read_corpus(args.corpus, nlp))
    for doc in docs:
        copy_sentences(Sentencizer()(nlp.make_doc(doc.text)), doc)
    steps = SHIPPED_STEPS[preset] if is_shipped(args.data) else None
    plan = make_plan(docs, preset, lang=args.lang, steps=steps)
    print("\n".join(plan.describe()))
    config = plan.make_config(lang=args.lang, vectors=vectors)
    # The last weights are the ones to keep, so they are the only ones that are scored.
    config["training"]["eval_frequency"] = plan.steps
    return config


if __name__ == "__main__":
    try:
        main()
    except RelshiftError as error:
        sys.exit(f"Error: {error}")
