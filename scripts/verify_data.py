"""Check a public data set against the checksums in project.yml.

`spacy project assets` exits 0 after a failed download or a wrong checksum, so every workflow that
reads such data starts here.
"""

import argparse
import hashlib
import sys
from pathlib import Path

import srsly

DOWNLOADS = Path("assets/downloads")


def read_checksums(project: Path, name: str) -> dict[Path, str]:
    """RETURNS (dict[Path, str]): The MD5 of each of a data set's files, by path in the folder."""
    return {
        Path(asset["dest"]).relative_to(DOWNLOADS): asset["checksum"]
        for asset in srsly.read_yaml(project)["assets"]
        if Path(asset["dest"]).is_relative_to(DOWNLOADS / name)
    }


def find_problem(path: Path, expected: str) -> str | None:
    if not path.is_file():
        return f"{path} is missing."
    found = hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    if found != expected:
        return f"{path} has the MD5 checksum {found}, not {expected}. Remove or replace it."
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help=f"the data set, as its folder in {DOWNLOADS} is called")
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    args = parser.parse_args()

    checksums = read_checksums(Path("project.yml"), args.name)
    if not checksums:
        sys.exit(f"Error: project.yml has no assets in {DOWNLOADS / args.name}.")
    problems = [find_problem(args.data / file, md5) for file, md5 in checksums.items()]
    if any(problems):
        sys.exit(
            "".join(f"Error: {problem}\n" for problem in problems if problem)
            + f"`spacy project assets --extra` downloads the data to {DOWNLOADS}. "
            + f"To use a copy, add `. --vars.data FOLDER`, where FOLDER holds {args.name}/."
        )
    print(f"Checksums match for {len(checksums)} file(s) in {args.data / args.name}.")


if __name__ == "__main__":
    main()
