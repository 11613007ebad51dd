"""Package a pipeline as a wheel, with no network.

`spacy package --build wheel` downloads its build tools. This has spaCy lay out the same package
and builds it with the setuptools that is already installed.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from spacy.cli.package import package

from spacy_relshift.files import scratch_folder


def build_wheel(model: Path, output: Path, *, name: str, version: str) -> Path:
    """RETURNS (Path): The wheel, in the folder `output`."""
    with scratch_folder(output / name, private=False) as folder:
        # Silent, this would also keep quiet about a bad name or version before it exits.
        package(model, folder, name=name, version=version, create_sdist=False, silent=False)
        [source] = folder.iterdir()
        hook = "import setuptools.build_meta as backend; backend.build_wheel('dist')"
        build = subprocess.run([sys.executable, "-c", hook], cwd=source, stdout=subprocess.DEVNULL)
        if build.returncode:
            sys.exit("Error: setuptools could not build the wheel. It must be 70.1 or newer.")
        [wheel] = (source / "dist").iterdir()
        output.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, output / wheel.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the pipeline's folder")
    parser.add_argument("output", type=Path, help="the folder to put the wheel in")
    parser.add_argument("--name", required=True, help="the package's name, less the language")
    parser.add_argument("--version", required=True)
    args = parser.parse_args()
    print(f"Built {build_wheel(args.model, args.output, name=args.name, version=args.version)}")


if __name__ == "__main__":
    main()
