"""What a saved pipeline says, and doesn't say, of the pretrained weights that it bundles."""

import re
from collections.abc import Iterator
from typing import Any

from spacy.language import Language

from ..entities.token_classifier import TokenClassifier
from ..models.transformer.loading import add_requirement, find_transformers
from ..models.transformer.sources import get_source
from ..teachers.base import EntailmentPipe

_VARIABLE = re.compile(r"\$\{(\w+)[.:](\w+)\}")


def list_pretrained(nlp: Language) -> list[dict[str, str]]:
    """List the Hugging Face models whose weights a pipeline holds.

    RETURNS (list[dict[str, str]]): Entries for the meta's "sources", with a `name`, a `url` (empty
        for a folder), a `license` (which may be "unknown") and, if it is known, a `revision`.
    """
    sources = [
        get_source(network, name)
        for _, pipe in nlp.components
        for name, network, _ in _find_networks(pipe)
    ]
    return list({source["name"]: source for source in sources}.values())


def forget_paths(nlp: Language) -> None:
    """Wherever a pipeline would save the path of a pretrained model's folder, put the name that
    `list_pretrained` gives the model. The weights are saved whole, so the path is not needed.

    The meta's requirements get the transformers that is needed to load them again.
    """
    for pipe_name, pipe in nlp.components:
        names = []
        for name, network, tokenizer in _find_networks(pipe):
            names.append(get_source(network, name)["name"])
            add_requirement(nlp)
            network.config.name_or_path = names[-1]
            for key in [key for key in tokenizer.init_kwargs if key.endswith(("_file", "_path"))]:
                del tokenizer.init_kwargs[key]
        config = nlp.get_pipe_config(pipe_name)
        if isinstance(pipe, EntailmentPipe):
            pipe.rename_encoder(names[0])
            _rename(nlp, config, "encoder", names[0])
        elif names and not isinstance(pipe, TokenClassifier):
            for layer, name in zip(_find_loaded(pipe), names, strict=True):
                layer.attrs["name"] = name
            for section, name in zip(_find_sections(config), names, strict=False):
                _rename(nlp, section, "name", name)


def _find_loaded(pipe: Any) -> list[Any]:
    layers = find_transformers(getattr(pipe, "model", None))
    return [layer for layer in layers if layer.transformer is not None]


def _find_networks(pipe: Any) -> list[tuple[str, Any, Any]]:
    """RETURNS (list[tuple]): What each network was asked for by, the network, and its tokenizer."""
    if isinstance(pipe, EntailmentPipe):
        model = pipe.load_model()
        return [(pipe.encoder, x.network, x.tokenizer) for x in (model, model.screen) if x]
    if isinstance(pipe, TokenClassifier):
        return [("", x.network, x.tokenizer) for x in (pipe.model,) if x]
    return [(str(x.attrs["name"]), x.transformer, x.tokenizer) for x in _find_loaded(pipe)]


def _find_sections(section: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if "name" in section and "get_spans" in section:
        yield section
    for value in section.values():
        if isinstance(value, dict):
            yield from _find_sections(value)


def _rename(nlp: Language, section: dict[str, Any], key: str, name: str) -> None:
    """Change a setting, or the variable that it refers to, and any copy of it under [paths]."""
    if variable := _VARIABLE.fullmatch(section[key]):
        _rename(nlp, nlp.config[variable[1]], variable[2], name)
        return
    paths, old = nlp.config["paths"], section[key]
    paths.update({other: name for other, value in paths.items() if value == old})
    section[key] = name
