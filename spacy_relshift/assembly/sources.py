"""What `entities_from` names, as pipelines: spaCy's own, token classifiers and tables of terms."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import spacy
from spacy.language import Language
from spacy.util import is_package

from ..corpus.distant.names import read_terms
from ..corpus.io.sources import content_suffix
from ..corpus.io.tables import TABLE_SUFFIXES
from ..corpus.language import blank_pipeline
from ..entities import term_matcher, token_classifier
from ..errors import RelshiftError
from ..saved import READY

# What `entities_from` takes.
Source = str | Path | Language
Sources = Source | Sequence[Source]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def locate_pipeline(model: str | Path) -> str:
    """A pipeline's name or absolute path, which holds in any working directory. "en" is the ready
    model, unless it is the folder of another."""
    if str(model) == "en" and not Path(model, "config.cfg").exists():
        return READY
    return str(Path(model).absolute()) if Path(model).exists() else str(model)


def open_pipeline(model: str | Path | Language) -> Language:
    """Load any pipeline, or say in one line why not."""
    if isinstance(model, Language):
        return model
    try:
        return spacy.load(locate_pipeline(model) if str(model) == "en" else model)
    except OSError as error:
        raise RelshiftError(
            f"Can't load the pipeline {model}. Give an installed package, or a folder such as "
            f"training/model-best. {error}"
        ) from None


def list_sources(sources: Sources | None) -> list[Source]:
    """`entities_from` as a list, with no repeats and no empty names."""
    listed = [sources] if sources is None or isinstance(sources, Source) else sources
    return list(dict.fromkeys(filter(None, listed)))


def get_kind(source: Source) -> Literal["pipeline", "classifier", "terms"]:
    """Tell what a source is without opening it. A spaCy pipeline comes first."""
    if isinstance(source, Language) or (str(source).isidentifier() and is_package(str(source))):
        return "pipeline"
    path = Path(source)
    if path.is_dir():
        is_model = (path / "config.json").is_file() and not (path / "config.cfg").is_file()
        return "classifier" if is_model else "pipeline"
    if path.exists() or content_suffix(path) in TABLE_SUFFIXES:
        return "terms"
    # A mistyped path into a folder that exists is not for the hub to see.
    is_name = _HUB_NAME.fullmatch(path.as_posix()) and not path.parent.is_dir()
    return "classifier" if is_name else "pipeline"


def list_tables(sources: Sources | None) -> list[Path]:
    """The tables of terms among some sources, which no output may replace."""
    return [Path(str(source)) for source in list_sources(sources) if get_kind(source) == "terms"]


def open_sources(
    sources: Sources | None, lang: str | None = None, encoding: str = "utf-8"
) -> list[Language]:
    """Open each source as a pipeline.

    lang (str | None): The language of the sources that have none. By default, English.
    encoding (str): That of the tables of terms.
    """
    return [_open(source, lang or "en", encoding) for source in list_sources(sources)]


def _open(source: Source, lang: str, encoding: str) -> Language:
    if (kind := get_kind(source)) == "pipeline":
        return open_pipeline(source)
    nlp = blank_pipeline(lang)
    pipe: Any = nlp.add_pipe(term_matcher.FACTORY if kind == "terms" else token_classifier.FACTORY)
    if kind == "terms":
        pipe.learn(read_terms(Path(str(source)), encoding))
    else:
        pipe.load(str(source))
    return nlp
