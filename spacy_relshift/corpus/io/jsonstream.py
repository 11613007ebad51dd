"""Streaming the objects of a JSON Lines file, a JSON array or pretty-printed JSON."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ...errors import RelshiftError
from .parquet import PARQUET_SUFFIX, read_rows
from .sources import MAX_RECORD_CHARS, content_suffix, open_text

MAX_NESTING = 100

Reject = Callable[[RelshiftError], object]

_CHUNK = 1 << 18
_MAX_LITERAL_CHARS = 1_000_000
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder()
_TOO_DEEP = f"JSON may be nested at most {MAX_NESTING} levels deep."


def read_json(
    path: Path, encoding: str = "utf-8", reject: Reject | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Stream the objects in a file, holding one in memory at a time. A line may also be a Python
    dict, which is parsed and not run. A Parquet file's objects are its rows.

    reject (Callable | None): Is given the error of each bad line or item, in place of raising it.
    YIELDS (tuple[str, dict]): Where an object is, for messages, and the object.
    """
    if content_suffix(path) == PARQUET_SUFFIX:
        for number, row in enumerate(read_rows(path), 1):
            yield from _check(json.loads(row), row, f"{path}, row {number}", reject)
        return
    with open_text(path, encoding) as stream:
        cursor = _Cursor(stream, path)
        while first := cursor.peek():
            if first == "[":
                yield from _read_array(cursor, reject)
                continue
            where = cursor.where()
            try:
                value, source = cursor.decode(where)
            except RelshiftError as error:
                source = cursor.take_line()
                if (value := parse_literal(source)) is None:
                    # What follows a bad start of several lines would only be more errors.
                    if reject is None or source.strip() == "{" or len(source) > MAX_RECORD_CHARS:
                        raise
                    reject(error)
                    continue
            yield from _check(value, source, where, reject)


def parse_literal(text: str) -> dict[str, Any] | None:
    """Parse an object that is written as JSON or as Python prints it, or give None."""
    if text.lstrip().startswith("{") and len(text) <= _MAX_LITERAL_CHARS:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                # A tuple becomes a list, and what JSON lacks is an error.
                return json.loads(json.dumps(parse(text.strip())))
    return None


def _read_array(cursor: "_Cursor", reject: Reject | None) -> Iterator[tuple[str, dict[str, Any]]]:
    cursor.position += 1
    number = 0
    while cursor.peek() != "]":
        if number:
            if cursor.peek() != ",":
                raise RelshiftError(
                    f"{cursor.where()}: malformed JSON, since neither ',' nor ']' follows item "
                    f"{number}. Is the file complete?"
                )
            cursor.position += 1
            cursor.peek()
        number += 1
        where = f"{cursor.where()}, item {number}"
        yield from _check(*cursor.decode(where), where, reject)
    cursor.position += 1


class _Cursor:
    """A position in a text stream, with the part after it that has been read so far."""

    def __init__(self, stream: IO[str], path: Path) -> None:
        self.stream = stream
        self.path = path
        self.buffer = ""
        self.position = 0
        self.line = 1

    def where(self) -> str:
        return f"{self.path}, line {self.line}"

    def peek(self) -> str:
        """Move past white space and return the next character, or "" at the end."""
        while not (match := _NOT_SPACE.search(self.buffer, self.position)):
            self._move_to(len(self.buffer))
            if not self._read_more():
                return ""
        self._move_to(match.start())
        return match.group()

    def take_line(self) -> str:
        while (end := self.buffer.find("\n", self.position)) < 0:
            if len(self.buffer) - self.position > MAX_RECORD_CHARS or not self._read_more():
                end = len(self.buffer)
                break
        line = self.buffer[self.position : end]
        self._move_to(end)
        return line

    def decode(self, where: str) -> tuple[Any, str]:
        """RETURNS (tuple[Any, str]): The next value, and its source."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.position)
                break
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.buffer) - 16 or "Unterminated" in error.msg
                if cut_short and len(self.buffer) - self.position > MAX_RECORD_CHARS:
                    raise RelshiftError(
                        f"{where}: a record may have at most {MAX_RECORD_CHARS:,} characters. "
                        "Split it into several."
                    ) from None
                if not (cut_short and self._read_more()):
                    raise RelshiftError(f"{where}: {self._describe(error)}") from None
            except RecursionError:
                raise RelshiftError(f"{where}: {_TOO_DEEP}") from None
            except UnicodeError:
                raise
            except ValueError:
                raise RelshiftError(f"{where}: a number has too many digits.") from None
        source = self.buffer[self.position : end]
        self._move_to(end)
        return value, source

    def _describe(self, error: json.JSONDecodeError) -> str:
        before = self.buffer[max(self.position, error.pos - 30) : error.pos]
        near = before + self.buffer[error.pos : error.pos + 10]
        if "\0" in near:
            return "this holds NUL bytes. If it is UTF-16, give `encoding=utf-16` or utf-16-le."
        return (
            f"malformed JSON near {near!r} ({error.msg.removesuffix(' at').lower()}). "
            "Correct or remove the record that starts there."
        )

    def _move_to(self, position: int) -> None:
        self.line += self.buffer.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        # Doubling keeps the cost of decoding a long record again and again linear.
        held = len(self.buffer) - self.position
        more = self.stream.read(min(max(held, _CHUNK), MAX_RECORD_CHARS + 1 - held))
        if more:
            self.buffer, self.position = self.buffer[self.position :] + more, 0
        return bool(more)


def _check(value: Any, source: str, where: str, reject: Reject | None) -> Iterator[Any]:
    if not (fault := _find_fault(value, source)):
        yield where, value
    elif reject is None:
        raise RelshiftError(f"{where}: {fault}")
    else:
        reject(RelshiftError(f"{where}: {fault}"))


def _find_fault(value: Any, source: str) -> str | None:
    if not isinstance(value, dict):
        return f"expected a JSON object in braces, not {source[:40]!r}."
    if source.count("[") + source.count("{") > MAX_NESTING:
        level: list[Any] = [value]
        for _ in range(MAX_NESTING):
            groups = (item.values() if type(item) is dict else item for item in level)
            level = [child for group in groups for child in group if type(child) in (dict, list)]
        if level:
            return _TOO_DEEP
    if _SURROGATE_ESCAPE.search(source):
        try:
            json.dumps(value, ensure_ascii=False).encode("utf8")
        except UnicodeEncodeError:
            return (
                "a string holds half of a character (a lone \\ud800-\\udfff escape), as when an "
                "emoji is cut in two. Remove it."
            )
    return None
