"""Tokenizing, but not the runs of characters that would stall spaCy's tokenizer."""

import re
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import RelshiftError

MAX_SIGNS = 500

_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_SIGNS},}}")
# No prefix or suffix is longer, but for a row of full stops.
_AFFIX = 32
# A run of any length may have this many, such as the brackets round an address.
_FEW = 10


def tokenize(nlp: Language, text: str) -> Doc:
    """Tokenize a text in time that grows no faster than it does, or refuse it."""
    return nlp.tokenizer(check_runs(nlp, text))


def check_runs(nlp: Language, text: str) -> str:
    """RETURNS (str): The text, if the pipeline's tokenizer would not stall on it."""
    if len(text) > MAX_SIGNS and hasattr(nlp.tokenizer, "find_suffix"):
        for match in _LONG_RUN.finditer(text):
            if _stalls(nlp.tokenizer, match[0]):
                raise RelshiftError(
                    f"the {len(match[0]):,} characters from {match.start():,} on "
                    f"({match[0][:10]!r}...) have no space, and too many signs to tokenize. The "
                    f"limit is a run of {MAX_SIGNS}. Delete them, or put spaces in."
                )
    return text


def _stalls(tokenizer: Any, run: str) -> bool:
    """The tokenizer searches a whole run again for each sign that it takes off an end, and its
    pattern for addresses does so for each colon."""
    start, end = 0, len(run)
    for _ in range(max(MAX_SIGNS**2 // len(run), _FEW) + 1):
        prefix = tokenizer.find_prefix(run[start : min(start + _AFFIX, end)])
        start += prefix
        suffix = tokenizer.find_suffix(run[max(end - _AFFIX, start) : end])
        end -= suffix
        if not prefix and not suffix:
            return run.count(":", start, end) > MAX_SIGNS
    return True
