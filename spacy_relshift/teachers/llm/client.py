"""Asking the server that the environment names."""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ...errors import import_extra
from .answers import Item, Request
from .cache import Cache, make_key
from .failures import AnswerError, BusyError, ServerError
from .usage import note_request

_DEFAULT_ADDRESS = "https://api.openai.com/v1"
# The statuses that one text can cause. Any other would come again for every text.
_ONE_TEXTS_FAULT = (400, 413, 422, 500)
_BUSY = (429, 502, 503, 504, 529)
# Before each round of the openai library's three tries. A rate limit usually lasts a minute.
_PAUSES = (0, 5, 15, 40, 60)
_ADVICE = {
    401: "Check OPENAI_API_KEY.",
    403: "Check that OPENAI_API_KEY may use this model.",
    404: "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.",
    429: "Check your quota, or lower max_requests.",
}
# `extract` runs a batch again to find the document at fault, which must not be paid for again.
_SECONDS_FAILED = 600
_SECONDS_TO_ANSWER = 600


def get_address() -> str:
    return os.environ.get("OPENAI_BASE_URL", _DEFAULT_ADDRESS).strip().rstrip("/")


def get_host() -> str:
    """The server's name and port, without any password or path that its address has."""
    # Reading the port raises if that is no number.
    with suppress(ValueError):
        parts = urlsplit(get_address())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    raise ServerError("OPENAI_BASE_URL must be an address such as http://localhost:11434/v1")


class Client:
    """Asks for what the cache lacks, and names the host on standard error before it sends any.

    failed (dict[str, tuple[float, str]]): When and why each recent request got no usable answer.
    """

    def __init__(self, max_requests: int) -> None:
        self.max_requests = max_requests
        self.failed: dict[str, tuple[float, str]] = {}
        self._refused: frozenset[str] = frozenset()
        self._has_answered = False
        self._host = ""
        self._make_locks()

    def _make_locks(self) -> None:
        self._slots, self._lock = threading.Semaphore(self.max_requests), threading.Lock()
        self._process = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Client, (self.max_requests,)

    def ask(
        self, model: str, requests: Sequence[Request], **optional: Any
    ) -> list[list[Item] | AnswerError]:
        """optional (Any): Fields of the request that are left out if the server refuses them."""
        if self._process != os.getpid():
            # A forked process lacks the threads that held them.
            self._make_locks()
        cache, now, address = Cache(), time.monotonic(), get_address()
        with self._lock:
            self.failed = {k: v for k, v in self.failed.items() if now - v[0] < _SECONDS_FAILED}
            answers: dict[str, Any] = {key: AnswerError(v[1]) for key, v in self.failed.items()}
        keys = [make_key(address, model, optional, request.to_body()) for request in requests]
        answers.update((key, cache.get(key)) for key in keys if key not in answers)
        todo = {key: one for key, one in zip(keys, requests, strict=True) if answers[key] is None}
        if todo:
            with self._connect(model) as server, ThreadPoolExecutor(self.max_requests) as pool:
                send = partial(self._send, server, model, optional)
                fetch = partial(self._fetch, send, cache, stopped := threading.Event())
                try:
                    answers.update(zip(todo, pool.map(fetch, todo, todo.values()), strict=True))
                finally:
                    # Ctrl-C must not wait for the pauses.
                    stopped.set()
        return [answers[key] for key in keys]

    def _connect(self, model: str) -> Any:
        openai, host = import_extra("openai", "llm"), get_host()
        key = _get_key()
        if not key and "OPENAI_BASE_URL" not in os.environ:
            raise ServerError(
                "Set OPENAI_BASE_URL to your server, such as http://localhost:11434/v1, or set "
                "OPENAI_API_KEY to use OpenAI."
            )
        if host != self._host:
            print(f"Sending text to {host}, for the model {model!r}", file=sys.stderr, flush=True)
            self._host = host
        timeout = openai.Timeout(_SECONDS_TO_ANSWER, connect=5)
        # A redirect would take the text to a host that was not named.
        http = openai.DefaultHttpxClient(follow_redirects=False, timeout=timeout)
        # The library would put its path after the query, such as Azure's "?api-version=".
        base, _, query = get_address().partition("?")
        fields = dict(parse_qsl(query))
        return openai.OpenAI(
            base_url=base,
            api_key=key or "none",
            http_client=http,
            default_query=fields,
            default_headers={"api-key": key} if key and "api-version" in fields else None,
        )

    def _fetch(
        self, send: Any, cache: Cache, stopped: threading.Event, key: str, request: Request
    ) -> Any:
        """stopped (Event): Set by the first fault, after which nothing is sent. The pool raises
        that fault only once the earlier requests are answered."""
        try:
            with self._slots:
                if (choice := _persist(partial(send, request), stopped)) is None:
                    return None
                items = request.read(choice)
            cache.put(key, items)
        except AnswerError as error:
            with self._lock:
                self.failed[key] = time.monotonic(), str(error)
            return error
        except Exception:
            stopped.set()
            raise
        return items

    def _send(
        self,
        server: Any,
        model: str,
        optional: dict[str, Any],
        request: Request,
        refused: frozenset[str] = frozenset(),
    ) -> Any:
        """refused (frozenset[str]): What to leave out, and if that helps, from then on.
        RETURNS (dict[str, Any]): The first choice of the completion."""
        openai, host = import_extra("openai", "llm"), self._host
        refused |= self._refused
        options = {name: value for name, value in optional.items() if name not in refused}
        create = server.chat.completions.with_raw_response.create
        try:
            response = create(model=model, **request.to_body(refused), **options)
        except openai.APIConnectionError as error:
            # A model may ramble on about one text, and answer the others.
            if type(error.__cause__).__name__ == "ReadTimeout":
                raise AnswerError(f"no answer came in {_SECONDS_TO_ANSWER} seconds.") from None
            raise ServerError(f"Can't reach {host}. Check OPENAI_BASE_URL.") from None
        except openai.APIStatusError as error:
            # Gemini's body is a list, which the library leaves out of its message.
            status, said = error.status_code, str(error.body or error.message)
            # A complaint about maxItems names response_format too.
            spare = (*optional, "maxItems", "response_format") if status in (400, 403, 422) else ()
            for name in spare:
                if name not in refused and name.lower() in said.lower():
                    return self._send(server, model, optional, request, refused | {name})
            if status not in _ONE_TEXTS_FAULT:
                advice = _ADVICE.get(status, "Check the server, and OPENAI_BASE_URL.")
                is_busy = status in _BUSY and error.code != "insufficient_quota"
                kind = BusyError if is_busy else ServerError
                raise kind(f"{host} answered with the status {status}. {advice}") from None
            if not request.data:
                raise ServerError(f"{host} refuses every request: {_hide_secrets(said)}") from None
            if not self._has_answered:
                # Gemini's wrong key is a 400 too. A request with no text shows whose fault it is.
                self._send(server, model, optional, request._replace(data={}), refused)
            raise AnswerError(f"the server said: {_hide_secrets(said)}") from None
        self._refused, self._has_answered = self._refused | refused, True
        try:
            completion = json.loads(response.content)
            usage, choices = completion.get("usage") or {}, completion["choices"]
        except (ValueError, LookupError, AttributeError):
            raise ServerError(f"{host} gave no chat completion. {_ADVICE[404]}") from None
        note_request(usage)
        if not choices or not choices[0].get("message"):
            raise AnswerError("the model gave no answer.")
        return choices[0]


def _persist(send: Callable[[], Any], stopped: threading.Event) -> Any:
    """Send until the server is not busy. RETURNS (Any): None if that was stopped."""
    for number, pause in enumerate(_PAUSES, 1):
        if stopped.wait(pause):
            break
        try:
            return send()
        except BusyError:
            if number == len(_PAUSES):
                raise
    return None


def _get_key() -> str:
    key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ServerError("OPENAI_API_KEY has a character that no key has. Paste it again.")
    return key


def _hide_secrets(message: str) -> str:
    """A server may repeat the key or its own address, and a document's failure is saved."""
    for secret in filter(None, (_get_key(), get_address(), get_host())):
        message = message.replace(secret, "...")
    return " ".join(message.split())[:300]
