"""Keeping a forked process from hanging. spaCy's `n_process` forks on Linux."""

import os
import sys
from typing import Any, TypeVar

Lock = TypeVar("Lock", bound=Any)


def limit_forked_threads() -> None:
    """Have each forked process run PyTorch on one thread. It gets none of its parent's OpenMP
    threads, and would wait for them for ever."""
    _register(after_in_child=_use_one_thread)


def wait_before_fork(lock: Lock) -> Lock:
    """Have a fork wait until no other thread holds a lock, which nothing would release in the new
    process. A fork takes such locks in the reverse of the order in which they were given here."""
    _register(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def _use_one_thread() -> None:
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _register(**hooks: Any) -> None:
    # Windows has no fork.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)
