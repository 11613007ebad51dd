"""Saving a pipeline that can be handed on: with no word of its data, and with credit."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language
from spacy.util import registry
from thinc.api import Config

from ..credits import NOTICES, add_sources, write_notices
from ..files import PIPELINE, atomic_output
from .pretrained import forget_paths, list_pretrained


def save_pipeline(nlp: Language, output: Path) -> None:
    """Save a pipeline whole or not at all."""
    with atomic_output(output, marker=PIPELINE) as staged:
        write_pipeline(nlp, staged)


def write_pipeline(nlp: Language, folder: Path) -> None:
    """`nlp.to_disk`, less the strings and the paths that the pipeline doesn't need."""
    add_sources(nlp, list_pretrained(nlp))
    forget_paths(nlp)
    _forget_inputs(nlp.config)
    nlp.to_disk(folder)
    needed = set(_list_needed_strings(nlp))
    # A knowledge base saves the vocabulary's strings a second time.
    for path in (folder / PIPELINE, *folder.glob("*/kb/strings.json")):
        srsly.write_json(path, sorted(s for s in needed if s in nlp.vocab.strings))
    if notices := write_notices(nlp):
        (folder / NOTICES).write_text(notices, encoding="utf8")


@registry.callbacks("spacy-relshift.save_without_data.v1")
def make_saver() -> Callable[[Language], Language]:
    """For [training.before_to_disk]: have `spacy train` save as our own commands do."""
    return _with_own_writer


def _with_own_writer(nlp: Language) -> Language:
    # Training goes on with the pipeline and its whole vocabulary, and spaCy saves this twin.
    twin: Any = copy(nlp)
    twin.to_disk = partial(_write_checkpoint, nlp)
    return twin


def _write_checkpoint(nlp: Language, folder: Path) -> None:
    """The corpus reader still needs the paths, to know the dev set."""
    paths = dict(nlp.config["paths"])
    write_pipeline(nlp, folder)
    nlp.config["paths"].update(paths)


def _forget_inputs(config: Config) -> None:
    """Drop the local paths that only training read."""
    loaded = Config({name: config[name] for name in ("nlp", "components")}, is_interpolated=False)
    read_at_load = loaded.to_str(interpolate=False)
    for name, value in config["paths"].items():
        is_local = isinstance(value, str) and (Path(value).is_absolute() or Path(value).exists())
        if is_local and f"paths.{name}}}" not in read_at_load:
            config["paths"][name] = None


def _list_needed_strings(nlp: Language) -> Iterator[str]:
    """spaCy's vocabulary holds every word that it has met. A component needs only the strings
    that it writes on a Doc as hashes: rules and patterns add their own when they are loaded."""
    strings = nlp.vocab.strings
    if nlp.vocab.vectors.mode == "default":
        yield from (strings[key] for key in nlp.vocab.vectors.key2row if key in strings)
    for _, pipe in nlp.components:
        yield from _find_strings([getattr(pipe, "labels", ()), getattr(pipe, "cfg", ())])
        if hasattr(kb := getattr(pipe, "kb", None), "get_alias_strings"):
            yield from (*kb.get_entity_strings(), *kb.get_alias_strings())  # type: ignore[union-attr]


def _find_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _find_strings(item)
