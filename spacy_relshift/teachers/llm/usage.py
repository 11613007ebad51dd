"""What this process has asked of language models, which it prints when it ends."""

import atexit
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ...forking import wait_before_fork

_LOCK = wait_before_fork(threading.Lock())
_USED: Counter[str] = Counter()
_DROPPED: Counter[str] = Counter()
_COUNTED: set[str] = set()


def note_request(usage: Mapping[str, Any]) -> None:
    """usage (Mapping[str, Any]): That of a chat completion. A server may leave it empty."""
    with _LOCK:
        for name in ("prompt_tokens", "completion_tokens"):
            _USED[name] += usage.get(name) or 0
        _USED["requests"] += 1


def note_dropped(key: str, reasons: list[str]) -> None:
    """Count what was dropped from an answer once, however often that is read."""
    with _LOCK:
        if key not in _COUNTED:
            _COUNTED.add(key)
            _DROPPED.update(reasons)


@atexit.register
def print_usage() -> None:
    """Print the counts on standard error, and start them again."""
    if _USED:
        print(
            f"Tokens used: {_USED['prompt_tokens']:,} in and {_USED['completion_tokens']:,} out, "
            f"in {_USED['requests']:,} request(s)",
            file=sys.stderr,
        )
    if _DROPPED:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in _DROPPED.most_common())
        print(f"Dropped from the answers: {counts}", file=sys.stderr)
    for kept in (_USED, _DROPPED, _COUNTED):
        kept.clear()
