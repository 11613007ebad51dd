"""What the components share when they load their own files."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from thinc.api import Config

from .errors import RelshiftError

FORMAT_VERSION = 2
# What `spacy.load` takes for the ready pipeline.
READY = "spacy_relshift"


class OneFile:
    """Saves a component's bytes as one file in its folder."""

    file_name: str
    to_bytes: Callable[..., bytes]
    from_bytes: Callable[..., Any]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(exist_ok=True)
        Path(path, self.file_name).write_bytes(self.to_bytes())

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self.from_bytes(Path(path, self.file_name).read_bytes())


def check_version(saved: Mapping[str, Any], name: str) -> None:
    if saved["version"] > FORMAT_VERSION:
        raise RelshiftError(
            f"'{name}' was saved in format {saved['version']}, and this release reads up to "
            f"format {FORMAT_VERSION}: pip install --upgrade spacy-relshift"
        )


def migrate_extractor(cfg: dict[str, Any]) -> None:
    """Bring an extractor's `cfg` from an earlier release. Format 1 had no grouping or pairing."""
    if "drops_possessives" in cfg.keys() - cfg["configured"].keys():
        cfg["keeps_possessives"] = not cfg["drops_possessives"]
    if "mentions" in cfg:
        cfg["configured"] = {"mentions": "auto", "drops_possessives": False, **cfg["configured"]}
    if cfg.pop("borrows_entities", False):
        cfg["mentions"] = "given"
    if "lexicon" in cfg:
        lexicon: dict[str, dict[str, str]] = {}
        for entity_type, names in cfg.pop("lexicon").items():
            lexicon[entity_type.casefold()] = {**names, **lexicon.get(entity_type.casefold(), {})}
        cfg["grouping"] = {"names": {}, "unordered": lexicon}
        cfg["pairing"].update(
            precedents=cfg.pop("precedents"), loss_weight=cfg.pop("fact_weight", 1)
        )
    cfg["version"] = FORMAT_VERSION


def find_overrides(configured: Mapping[str, Any], saved: Mapping[str, Any]) -> dict[str, Any]:
    """Find the settings that were changed in the config since saving, as `spacy.load(config=...)`
    does. They win over the component's files, which otherwise hold the latest word.

    configured (Mapping[str, Any]): The settings that the component has just been made with.
    saved (Mapping[str, Any]): Those that the saved one was made with.
    """
    return {
        key: value
        for key, value in configured.items()
        if value not in (None, [], {}) and value != saved.get(key)
    }


def survives_config(value: Any) -> bool:
    """Whether a setting is the same once the pipeline's config has been saved and read."""
    try:
        text = Config({"component": {"setting": value}}).to_str()
        read = Config().from_str(text, interpolate=False).interpolate()["component"]["setting"]
        return read == json.loads(json.dumps(value))
    except Exception:
        # The config parser and its interpolation fail in many ways, and each means no.
        return False
