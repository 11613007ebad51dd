"""Call `relshift train` with what the project's vars come to, which project.yml can't work out."""

import argparse
from pathlib import Path

from check_inputs import is_shipped

from spacy_relshift import cli
from spacy_relshift.workflows.train.plan import has_transformers

DEFAULT = Path("configs/default.cfg")
# Trained for longer, a model learns the shipped noisy labels by heart. It is then sure of every
# answer, and no adjustment can move it.
SHIPPED_STEPS = {"accurate": 120, "fast": 450, "": 60}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", required=True, help="what the training corpus was made from")
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--preset", default="", help="applies with the default config and no base")
    parser.add_argument("--base", default="")
    parser.add_argument("--vectors", default="null")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="train, and its other arguments")
    args = parser.parse_args()

    is_default = args.config.resolve() == DEFAULT.resolve()
    preset = args.preset if is_default and not args.base else ""
    if preset == "auto":
        preset = "accurate" if has_transformers() and args.vectors == "null" else "fast"
    options = ["--preset", preset] if preset else ["--config", str(args.config)]
    if is_default and is_shipped(args.source) and preset in SHIPPED_STEPS:
        options += ["--steps", str(SHIPPED_STEPS[preset])]
    cli.main([*args.command, *options, "--entities-from", args.base, "--vectors", args.vectors])


if __name__ == "__main__":
    main()
