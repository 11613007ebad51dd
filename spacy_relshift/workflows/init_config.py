"""The training configs that ship with the package."""

from pathlib import Path

from ..errors import RelshiftError, check_choice
from ..files import atomic_output

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the configs inside the package, and a checkout beside it.
_CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def list_configs() -> list[str]:
    """RETURNS (list[str]): The names of the shipped configs, without ".cfg"."""
    return sorted(path.stem for path in _CONFIGS.glob("*.cfg"))


def read_config(name: str) -> str:
    """Read a shipped config as text. Case, ".cfg" and "-" for "_" make no difference to a name."""
    name = check_choice("The config", name.lower().removesuffix(".cfg"), list_configs())
    return (_CONFIGS / f"{name}.cfg").read_text(encoding="utf8")


def init_config(name: str, output: Path, *, force: bool = False) -> None:
    """Write a shipped config. Only `force` replaces a file that holds something else."""
    content = read_config(name).encode("utf8")
    if not force and output.is_file() and output.read_bytes() not in (b"", content):
        raise RelshiftError(
            f"{output} already exists. Give another name, or `force` to replace it."
        )
    with atomic_output(output) as staged:
        staged.write_bytes(content)
