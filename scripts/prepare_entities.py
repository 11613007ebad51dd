"""Save the pipeline that splits sentences and finds entities: a given one, or one trained here.
If the extractor will find the entities itself, this only splits sentences."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import spacy
from prepare_config import uses_preset
from spacy.cli.train import train

from spacy_relshift import RelshiftError
from spacy_relshift.files import PIPELINE, atomic_output
from spacy_relshift.pipeline.assembly import get_entity_finders

CONFIG = Path(__file__).with_name("entities.cfg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", help="a .spacy corpus with entities")
    parser.add_argument("dev", help="another, to pick the best checkpoint")
    parser.add_argument("output", type=Path, help="the folder to save the pipeline in")
    parser.add_argument("--base", default="", help="a pipeline's name or folder; empty to train")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--config", type=Path, help="the extractor's config")
    args = parser.parse_args()

    with atomic_output(args.output, marker=PIPELINE) as staged:
        if args.base:
            copy_base(args.base, staged, lang=args.lang)
            return
        if args.config and finds_entities(args):
            nlp = spacy.blank(args.lang)
            nlp.add_pipe("sentencizer")
            nlp.to_disk(staged)
            return
        overrides = {"paths.train": args.train, "paths.dev": args.dev, "nlp.lang": args.lang}
        with tempfile.TemporaryDirectory() as folder:
            train(CONFIG, folder, overrides=overrides)
            shutil.move(Path(folder, "model-best"), staged)


def finds_entities(args: argparse.Namespace) -> bool:
    components = spacy.util.load_config(args.config)["components"].values()
    is_joint = any(component.get("factory") == "joint_extractor" for component in components)
    return is_joint or uses_preset(args.config, args.base, Path(args.train), args.lang)


def copy_base(base: str, output: Path, *, lang: str) -> None:
    try:
        nlp = spacy.load(base)
    except OSError as error:
        raise RelshiftError(
            f"vars.base is '{base}', which is neither an installed pipeline nor a pipeline's "
            "folder. Install it, or leave vars.base empty to train an entity recogniser."
        ) from error
    if nlp.lang != lang:
        raise RelshiftError(f"vars.lang is '{lang}', but {base} is for '{nlp.lang}'. Change one.")
    if not get_entity_finders(nlp):
        raise RelshiftError(f"vars.base, {base}, has no component that finds entities.")
    nlp.to_disk(output)


if __name__ == "__main__":
    try:
        main()
    except RelshiftError as error:
        sys.exit(f"Error: {error}")
