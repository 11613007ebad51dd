"""Taking typed values out of parsed JSON, with errors that name the field."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any, TypeVar

from ...errors import RelshiftError

T = TypeVar("T")

_KINDS = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}
_NUMBER = re.compile(r" *-?[0-9]{1,15}([.][0-9]{1,20})?([eE][+]?[0-9]{1,2})? *")


def expect(value: Any, kind: type[T], name: str) -> T:
    """Check a value's type. Whole numbers may be written as 3.0 or "3"."""
    if kind is int and type(value) in (float, str) and _NUMBER.fullmatch(str(value)):
        value = int(float(value)) if float(value).is_integer() else value
    if type(value) is not kind:
        raise RelshiftError(f"{name} must be {_KINDS[kind]}, not {reprlib.repr(value)}.")
    return value


def get(item: Mapping[str, Any], key: str, kind: type[T], default: T | None = None) -> T:
    """Read a field. With no default, it is required."""
    if item.get(key) is None:
        if default is None:
            raise RelshiftError(f'"{key}" is missing from {reprlib.repr(item)}.')
        return default
    return expect(item[key], kind, f'"{key}"')


def get_list(item: Mapping[str, Any], key: str, kind: type[T]) -> list[T]:
    return expect_list(get(item, key, list, []), kind, f'"{key}"')


def expect_list(values: Any, kind: type[T], name: str) -> list[T]:
    each = f"Each item of {name}"
    return [expect(value, kind, each) for value in expect(values, list, name)]


def get_name(item: Mapping[str, Any], key: str, default: str | None = None) -> str:
    """Read a label or an identifier, which some tools write as a number."""
    value = item.get(key)
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, bool) else get(item, key, str, default)


def get_id(item: Mapping[str, Any], *keys: str) -> str | int | None:
    """Read a record's identifier from the first of some fields that it has."""
    for key in keys:
        if item.get(key) is not None:
            name = get_name(item, key)
            return int(name) if type(item[key]) in (int, float) else name
    return None


def expect_range(value: Any, name: str) -> tuple[int, int]:
    numbers = expect_list(value, int, name)
    if len(numbers) != 2:
        raise RelshiftError(f"{name} must hold two numbers, not {reprlib.repr(value)}.")
    return numbers[0], numbers[1]


def first_has(item: Mapping[str, Any], key: str, field: str) -> bool:
    """Tell whether `item[key]` is a list that starts with an object that has a field."""
    values = item.get(key)
    first = values[0] if isinstance(values, list) and values else None
    return isinstance(first, dict) and field in first
