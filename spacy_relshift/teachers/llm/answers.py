"""The form that an answer must have, and reading one from a server's response."""

import json
import math
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy

from .failures import AnswerError

# An item of an answer: the fields that were asked for, and a "probability".
Item = dict[str, Any]

# A longer list is left to the server's own limit on the length of an answer.
_MAX_BOUND = 256
_STRING_OR_END = re.compile(rb'"(?:\\.|[^"\\])*"(\s*:)?|\}')
_REASONING = re.compile(r"(?s)\A(?!\s*(?:\{|```)).*?</think>")
_EXAMPLES = {"string": "...", "integer": 1}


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

    def to_body(self, refused: Collection[str] = ()) -> dict[str, Any]:
        """refused (Collection[str]): Which of "maxItems" and "response_format" to leave out."""
        items: dict[str, Any] = {"type": "array", "items": _make_object(self.fields)}
        # Rounded up, because a server compiles each schema that it hasn't seen.
        bound = max(4, 2 ** self.most.bit_length())
        if bound <= _MAX_BOUND and "maxItems" not in refused:
            items["maxItems"] = bound
        # Some servers ignore the schema, and most never show it to the model.
        example = {self.name: [{k: _EXAMPLES[v["type"]] for k, v in self.fields.items()}]}
        instructions = f"{self.instructions}\nThe form of the answer: {json.dumps(example)}"
        body: dict[str, Any] = {
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": json.dumps(self.data, ensure_ascii=False)},
            ]
        }
        if "response_format" not in refused:
            form = {"name": self.name, "strict": True, "schema": _make_object({self.name: items})}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        return body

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
            # The JSON may follow the model's reasoning, and stand in a fence or among words.
            answer = _REASONING.sub("", message["content"])
            items = json.loads(answer[answer.index("{") : answer.rindex("}") + 1])[self.name]
            names = [name for name, form in self.fields.items() if form["type"] == "string"]
            is_valid = isinstance(items, list) and all(
                isinstance(item[name], str) for item in items for name in names
            )
        except (ValueError, TypeError, LookupError, RecursionError):
            is_valid = False
        if not is_valid:
            raise AnswerError("the answer is not in the form that was asked for.")
        weights = _weigh_items(self.name, (choice.get("logprobs") or {}).get("content") or [])
        return [{**item, "probability": next(weights, 1.0)} for item in items]


def _make_object(fields: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": [*fields], "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _weigh_items(name: str, tokens: list[Any]) -> Iterator[float]:
    """For each item of the named list, the probability that the model gave to its strings."""
    # A token with a part of a character may come as U+FFFD or as nothing, so the tokens need not
    # spell the answer. They do keep its quotes and braces.
    pieces = [bytes(t.get("bytes") or t["token"].encode(errors="replace") or b"?") for t in tokens]
    written, ends = b"".join(pieces), numpy.cumsum([len(piece) for piece in pieces])
    logprobs = [token.get("logprob") for token in tokens]
    logprobs = [p if isinstance(p, int | float) and not math.isnan(p) else 0.0 for p in logprobs]
    # The model's reasoning may come first.
    if not (keys := list(re.finditer(rf'"{name}"\s*:'.encode(), written))):
        return
    total = 0.0
    for found in _STRING_OR_END.finditer(written, keys[-1].end()):
        if found[0] == b"}":
            yield float(numpy.exp(min(total, 0.0)))
            total = 0.0
        elif not found[1]:
            first, last = ends.searchsorted([found.start() + 1, found.end() - 2], "right")
            total += sum(logprobs[first : last + 1])
