"""Credit for what a pipeline takes from others, kept under "sources" in its meta."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language

from .internals import SourcedHook

# `spacy package` puts a file of this name at the top of the package.
NOTICES = "LICENSES_SOURCES"


class Credited(SourcedHook):
    """A component that takes its pipeline's credits and requirements along when it is sourced."""

    def on_sourced(self, nlp: Language, source: Language) -> None:
        credit_pipeline(nlp, source)
        if needed := source.meta.get("requirements"):
            nlp.meta["requirements"] = sorted({*nlp.meta.get("requirements", ()), *needed})


def credit_pipeline(nlp: Language, source: Language) -> None:
    """Record that a pipeline holds another's components or vectors, with that one's notices."""
    meta = source.meta
    if meta["author"] or meta["license"]:
        files = [source.path / name for name in ("LICENSE", NOTICES)] if source.path else []
        notice = "\n\n".join(file.read_text("utf8").strip() for file in files if file.is_file())
        name = f"{meta['lang']}_{meta['name']} {meta['version']}"
        fields = {key: meta[key] for key in ("author", "url", "license")}
        add_sources(nlp, [{"name": name, **fields, "notice": notice}])
    add_sources(nlp, meta.get("sources") or ())


def add_sources(nlp: Language, sources: Iterable[Any], *, withdrawn: Sequence[Any] = ()) -> None:
    """Add to a pipeline's sources. What it already says of one stands.

    withdrawn (Sequence): Entries that were added earlier, and no longer hold.
    """
    by_name: dict[str, dict[str, str]] = {}
    kept = [source for source in nlp.meta.get("sources") or () if source not in withdrawn]
    for source in (*kept, *sources):
        entry = {"name": source} if isinstance(source, str) else source
        name = entry.get("name", "")
        by_name[name] = {**entry, **by_name.get(name, {})}
    if by_name or withdrawn:
        nlp.meta["sources"] = list(by_name.values())


def write_notices(nlp: Language) -> str:
    """The text of a pipeline's file of notices. It is empty if nothing is borrowed."""
    fields = {"author": "Author", "url": "URL", "revision": "Revision", "license": "Licence"}
    sections = []
    for source in nlp.meta.get("sources") or ():
        lines = [f"* {title}: {source[key]}" for key, title in fields.items() if source.get(key)]
        parts = f"# {source.get('name')}", "\n".join(lines), source.get("notice")
        sections.append("\n\n".join(filter(None, parts)) + "\n")
    return "\n\n".join(sections)
