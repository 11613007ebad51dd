"""The form that an answer must have, and reading one from a server's response."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from .failures import AnswerError

# An item of an answer: the fields that were asked for, and a "probability".
Item = dict[str, Any]

# A longer list is left to the server's own limit on the length of an answer.
_MAX_BOUND = 256
_STRING_OR_END = re.compile(rb'"(?:\\.|[^"\\])*"(\s*:)?|\}')


class Request(NamedTuple):
    """A question whose answer is a list of flat objects.

    instructions (str): The same for every text.
    data (dict[str, Any]): All that comes from the document. It is sent as JSON.
    name (str): What the list is called.
    fields (dict[str, Any]): The JSON schema of each field of an item.
    most (int): How many right items there can be. It stops a model that repeats itself.
    """

    instructions: str
    data: dict[str, Any]
    name: str
    fields: dict[str, Any]
    most: int

    def to_body(self) -> dict[str, Any]:
        items: dict[str, Any] = {"type": "array", "items": _make_object(self.fields)}
        # Rounded up, because a server compiles each schema that it hasn't seen.
        if (bound := max(4, 2 ** self.most.bit_length())) <= _MAX_BOUND:
            items["maxItems"] = bound
        form = {"name": self.name, "strict": True, "schema": _make_object({self.name: items})}
        return {
            "messages": [
                {"role": "system", "content": self.instructions},
                {"role": "user", "content": json.dumps(self.data, ensure_ascii=False)},
            ],
            "response_format": {"type": "json_schema", "json_schema": form},
        }

    def read(self, choice: Any) -> list[Item]:
        """Take the items from a completion's first choice, or raise an AnswerError."""
        reason, message = choice.get("finish_reason"), choice["message"]
        if reason == "length":
            raise AnswerError(
                "the answer was cut off. Give the model a longer context, or lower max_chars."
            )
        if reason == "content_filter" or message.get("refusal"):
            raise AnswerError("the model refused to answer.")
        try:
            items = json.loads(message["content"])[self.name]
            names = [name for name, form in self.fields.items() if form["type"] == "string"]
            is_valid = isinstance(items, list) and all(
                isinstance(item[name], str) for item in items for name in names
            )
        except (ValueError, TypeError, LookupError, RecursionError):
            is_valid = False
        if not is_valid:
            raise AnswerError("the answer is not in the form that was asked for.")
        weights = _weigh_objects(message["content"], (choice.get("logprobs") or {}).get("content"))
        return [{**item, "probability": next(weights, 1.0)} for item in items]


def _make_object(fields: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": [*fields], "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _weigh_objects(content: str, tokens: list[Any] | None) -> Iterator[float]:
    """For each object in some JSON, the probability that the model gave to its string values."""
    tokens = [token for token in tokens or () if token.get("logprob") is not None]
    # A token may hold a part of a character, and the model's reasoning may come first.
    pieces = [bytes(token.get("bytes") or token["token"].encode()) for token in tokens]
    written, ends = b"".join(pieces), numpy.cumsum([len(piece) for piece in pieces])
    if (start := written.rfind(content.strip().encode(errors="replace"))) < 0:
        return
    total = 0.0
    for found in _STRING_OR_END.finditer(written, start):
        if found[0] == b"}":
            yield float(numpy.exp(min(total, 0.0)))
            total = 0.0
        elif not found[1]:
            first, last = ends.searchsorted([found.start() + 1, found.end() - 2], "right")
            total += sum(token["logprob"] for token in tokens[first : last + 1])
