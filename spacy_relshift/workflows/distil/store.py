"""Where a teacher's labels are kept: under a digest of all that decides them."""

import hashlib
import inspect
import json
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.util import registry

from ...files import STATE, digest_file, digest_files
from ...teachers.llm.client import get_address
from ...teachers.llm.extractor import LlmExtractor

_PACKAGE = Path(__file__).parents[2]
_LIBRARIES = ("spacy", "thinc", "torch", "transformers")


def find_store(teacher: Language, folder: Path, *, saved: bool, fit: str = "") -> Path:
    """Name the file for a teacher's labels by its weights or server, its settings and its code.

    saved (bool): Whether the teacher is just as it was loaded from its folder.
    fit (str): A digest of what was fitted in the copy of it that labels.
    """
    content = digest_files(teacher.path) if saved and teacher.path else None
    parts = [content or hashlib.sha256(teacher.to_bytes()).hexdigest()]
    parts += [fit] * bool(fit)
    parts += [get_address() for _, pipe in teacher.pipeline if isinstance(pipe, LlmExtractor)]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            parts.append(version(library))
    files = {*_PACKAGE.rglob("*.py"), *_list_own_files(list_own_code(teacher))}
    parts += sorted(digest_file(file) for file in files if file.is_file())
    return folder / STATE / "teachers" / f"{digest(parts)}.jsonl"


def list_own_code(teacher: Language) -> list[Any]:
    """The factories, functions and classes of components that are neither spaCy's nor ours."""
    found = []
    for name, pipe in teacher.pipeline:
        factory = registry.factories.get(teacher.get_pipe_meta(name).factory)
        found += [factory, pipe if inspect.isfunction(pipe) else type(pipe)]
    return [code for code in found if not code.__module__.startswith(("spacy.", "spacy_relshift."))]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _list_own_files(own: list[Any]) -> Iterator[Path]:
    """The files that define some code, the rest of their packages, and any other imported file that
    is no installed library's."""
    for code in own:
        with suppress(TypeError, OSError):
            yield Path(inspect.getfile(code))
    packages = {code.__module__.partition(".")[0] for code in own}
    installed: list[Any] = [*site.getsitepackages(), site.getusersitepackages(), _PACKAGE]
    installed += [sysconfig.get_path(name) for name in ("stdlib", "scripts")]
    for name, module in list(sys.modules.items()) if own else ():
        if file := inspect.getattr_static(module, "__file__", None):
            is_library = any(map(Path(file).is_relative_to, installed))
            if not is_library or name.partition(".")[0] in packages:
                yield Path(file)
