"""Descriptions of relations, as users write them."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import srsly

from ..doc import NO_RELATION
from ..doc.names import is_organisation, is_person, is_place
from ..errors import RelshiftError, located, suggest, warn

BUILT_IN = "general"
SLOT = re.compile(r"\{\s*(head|tail)\s*\}", re.IGNORECASE)

_BUILT_IN_FILE = Path(__file__).with_name(f"{BUILT_IN}.yml")
_KEYS = ("says", "head", "tail", "unless", "symmetric")
_EXAMPLE = 'works_for: {says: "{head} works for {tail}."}'


class Description(NamedTuple):
    """
    says (list[str]): Sentences with {head} and {tail}. The relation holds if any of them follows.
    head (list[str]), tail (list[str]): The entity types that each may have. Empty means any.
    unless (Sequence[str]): More such sentences. The relation doesn't hold if one follows as surely.
    """

    says: list[str]
    head: list[str]
    tail: list[str]
    symmetric: bool
    unless: Sequence[str] = ()

    def fits(self, head: Collection[str | None], tail: Collection[str | None]) -> bool:
        """head (Collection), tail (Collection): The types that each mention may have."""
        ends = (self.head, head), (self.tail, tail)
        return all(not wanted or any(name in wanted for name in names) for wanted, names in ends)


Schema = dict[str, Description]


def read_schema(source: str | Path | Mapping[str, Any]) -> Schema:
    """Check a mapping, a YAML or JSON file, or the built-in schema."""
    if not isinstance(source, str | Path):
        return _parse(source)
    path = Path(source)
    if str(source).lower() == BUILT_IN and not path.is_file():
        path = _BUILT_IN_FILE
    if not path.is_file():
        raise RelshiftError(
            f"There is no schema {source}. Give a YAML or JSON file, or '{BUILT_IN}'."
        )
    with located(str(source)):
        return _parse(_load(path))


def to_settings(schema: Schema) -> dict[str, Any]:
    return {
        label: {key: value for key, value in entry._asdict().items() if key != "unless" or value}
        for label, entry in schema.items()
    }


def list_types(schema: Schema) -> set[str]:
    return {name for entry in schema.values() for name in (*entry.head, *entry.tail)}


def check_types(schema: Schema, given: Collection[str]) -> None:
    """Refuse a type that is not among those of the entities."""
    for label, entry in schema.items():
        for name in (name for name in (*entry.head, *entry.tail) if name not in given):
            raise RelshiftError(
                f"'{label}' asks for entities of the type '{name}', which the pipeline never "
                f"gives. Change it in the schema. {suggest(name, sorted(given))}"
            )


def fit_types(schema: Schema, given: Collection[str]) -> Schema:
    """Check a schema's types. The built-in one, which the user can't change, gets the entities' own
    names for its types instead, and loses the relations that they have no type for."""
    if schema != _parse(_load(_BUILT_IN_FILE)):
        check_types(schema, given)
        return schema
    listed = list_types(schema)

    def rename(names: list[str]) -> list[str]:
        kinds = set(map(get_type_kind, names))
        missing = {get_type_kind(name) for name in names if name not in given}
        others = (
            n for n in sorted(given) if get_type_kind(n) in (missing if n in listed else kinds)
        )
        return list(dict.fromkeys([*(name for name in names if name in given), *others]))

    renamed = {k: d._replace(head=rename(d.head), tail=rename(d.tail)) for k, d in schema.items()}
    fitted = {label: entry for label, entry in renamed.items() if entry.head and entry.tail}
    if not fitted:
        check_types(schema, given)
    if lost := [label for label in schema if label not in fitted]:
        warn(f"No entity has a type that fits {', '.join(lost)}, so '{BUILT_IN}' goes without.")
    return fitted


def get_type_kind(name: str) -> object:
    return next((t for t in (is_person, is_organisation, is_place) if t(name)), name.casefold())


def _load(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
        # YAML allows no tabs, which JSON is often indented with.
        return srsly.yaml_loads(text.expandtabs(2) if path.suffix.lower() == ".json" else text)
    except UnicodeError:
        raise RelshiftError("this is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise RelshiftError(
            "this is not valid YAML or JSON. Name each relation once, and put quotes round a "
            f"sentence that starts with a brace. {' '.join(str(error).split())[:300]}"
        ) from None


def _parse(entries: Any) -> Schema:
    if not isinstance(entries, Mapping) or not entries:
        raise RelshiftError(f"A schema maps each label to its description, as in {_EXAMPLE}")
    schema = {}
    for label, entry in entries.items():
        if type(label) not in (str, int) or str(label).strip() in ("", NO_RELATION):
            raise RelshiftError(f"{label!r} can't be a label. Rename it.")
        with located(f"the relation '{label}'"):
            schema[str(label).strip()] = _parse_entry(entry)
    return schema


def _parse_entry(entry: Any) -> Description:
    if not isinstance(entry, Mapping):
        entry = {"says": entry}
    fields = {str(key).strip().lower(): value for key, value in entry.items()}
    for key in (key for key in fields if key not in _KEYS):
        raise RelshiftError(f"there is no key '{key}'. {suggest(key, _KEYS)}")
    says, head, tail, unless = (_as_list(fields.get(key), key) for key in _KEYS[:4])
    if not says:
        raise RelshiftError(f"it needs a sentence under 'says', as in {_EXAMPLE}")
    for sentence in (*says, *unless):
        for slot in sorted({"head", "tail"} - {name.lower() for name in SLOT.findall(sentence)}):
            raise RelshiftError(
                f"{sentence!r} has no {{{slot}}}. Put that where the {slot} entity's name belongs."
            )
    if not isinstance(symmetric := fields.get("symmetric", False), bool):
        raise RelshiftError(f"symmetric must be true or false, not {symmetric!r}.")
    return Description(says, _split_types(head), _split_types(tail), symmetric, unless or ())


def _as_list(value: Any, key: str) -> list[str]:
    values = [] if value is None else value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str) for item in values):
        raise RelshiftError(f"'{key}' takes a string, or a list of strings. Put each in quotes.")
    return list(dict.fromkeys(item.strip() for item in values if item.strip()))


def _split_types(names: list[str]) -> list[str]:
    return [part.strip() for name in names for part in name.split(",") if part.strip()]
