"""Stop a run that would train on your own data and then use the demo's for the rest."""

import argparse
import sys
from pathlib import Path

SHIPPED = [Path("assets", name) for name in ("demo", "distant", "discovery")]


def is_shipped(path: str) -> bool:
    return Path(path).resolve().parent in [folder.resolve() for folder in SHIPPED]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vars", nargs="+", metavar="VAR=PATH", help="the training data comes first")
    paths = {f"vars.{k}": v for k, _, v in (var.partition("=") for var in parser.parse_args().vars)}

    first, *rest = paths
    if not is_shipped(paths[first]) and (left := [var for var in rest if is_shipped(paths[var])]):
        sys.exit(
            f"Error: {first} is your own data, but the demo's is still in {', '.join(left)}. "
            f"Add {' '.join(f'--{var} FILE' for var in left)}. docs/project.md says what each is."
        )


if __name__ == "__main__":
    main()
