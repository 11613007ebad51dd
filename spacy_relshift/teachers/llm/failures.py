"""The two ways in which asking a language model fails, and going on after the milder one."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from spacy.language import Language

from ...errors import RelshiftError, warn


class ServerError(RelshiftError, OSError):
    """No document can be answered until the server, the key or the model's name is put right."""


class BusyError(ServerError):
    """The server may answer if it is asked again later."""


class AnswerError(RelshiftError):
    """One document got no usable answer, which says nothing of its relations."""


@contextmanager
def skipping_unanswered(nlp: Language) -> Iterator[list[AnswerError]]:
    """Have `nlp.pipe` leave out the Docs that get no usable answer, and then warn of them.

    YIELDS (list[AnswerError]): One for each of them so far.
    """
    failed: list[AnswerError] = []

    def handle(usual: Any, name: str, pipe: Any, docs: Any, error: Exception) -> None:
        if isinstance(error, AnswerError):
            failed.append(error)
        else:
            usual(name, pipe, docs, error)

    pipe: Any
    with ExitStack() as stack:
        for _, pipe in nlp.pipeline:
            if getattr(pipe, "may_not_answer", False):
                usual = pipe.get_error_handler()
                stack.callback(pipe.set_error_handler, usual)
                pipe.set_error_handler(partial(handle, usual))
        yield failed
    if failed:
        warn(f"{len(failed):,} document(s) failed, and are left out. The first: {failed[0]}")


def check_answered(failed: list[AnswerError], n_answered: int) -> None:
    """Refuse to go on with what is left when most documents have failed."""
    if len(failed) > n_answered:
        raise RelshiftError(
            f"{len(failed):,} of {len(failed) + n_answered:,} document(s) failed, so the run stops "
            f"here. The first: {failed[0]}"
        )


def pipe_answered(nlp: Language, stream: Iterable[Any], **options: Any) -> Iterator[Any]:
    """`nlp.pipe`, less the Docs that get no usable answer."""
    n_answered = 0
    with skipping_unanswered(nlp) as failed:
        for done in nlp.pipe(stream, **options):
            n_answered += 1
            yield done
        check_answered(failed, n_answered)
