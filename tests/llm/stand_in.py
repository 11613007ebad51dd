"""A chat server on this machine, which knows the sentences of tests.util and fails on request."""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.util import NAMES

_PERSON, _PLACE, _FIRM = (f"({'|'.join(names)})" for names in NAMES.values())
_PATTERNS = [
    (rf"{_PERSON}(?: , who)? was born in {_PLACE}", "born_in", 1),
    (rf"{_PLACE} is the birthplace of {_PERSON}", "born_in", -1),
    (rf"{_PERSON} works for {_FIRM}", "works_for", 1),
    (rf"{_FIRM} hired {_PERSON}", "works_for", -1),
]


def completion(content, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": content, "refusal": fields.pop("refusal", None)}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, **fields}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 7}}


def error(status, message="No."):
    return status, {"error": {"message": message}}


def entities(*items):
    listed = [{"name": name, "type": kind} for name, kind in items]
    return completion(json.dumps({"entities": listed}))


def relations(*items):
    listed = [dict(zip(("sentence", "head", "label", "tail"), i, strict=True)) for i in items]
    return completion(json.dumps({"relations": listed}))


def get_data(body):
    return json.loads(body["messages"][1]["content"])


def answer_rightly(body):
    if "text" in (data := get_data(body) or {"text": ""}):
        known = [(name, kind) for kind, names in NAMES.items() for name in names]
        return entities(*(item for item in known if item[0] in data["text"]))
    found = [
        (int(number), names[::order][0], label, names[::order][1])
        for number, sentence in data["sentences"].items()
        for pattern, label, order in _PATTERNS
        for names in re.findall(pattern, sentence)
    ]
    return relations(*found)


class StandIn(ThreadingHTTPServer):
    """answer: Takes a request's body, and gives a status and a body, or None to answer rightly."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.bodies, self.keys, self.routes = [], set(), set()
        self.answer = answer_rightly

    def answer_to(self, words, answer):
        """Answer otherwise if a request's data holds some words."""
        before = self.answer
        self.answer = lambda body: answer if words in str(get_data(body)) else before(body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.keys.add(self.headers["Authorization"])
        self.server.routes.add((self.path, self.headers["api-key"]))
        status, answer = self.server.answer(body) or answer_rightly(body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass
