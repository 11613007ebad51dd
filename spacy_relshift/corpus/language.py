"""The blank pipeline whose tokenizer `lang` chooses."""

import re
from collections.abc import Iterable

import spacy
from spacy.language import Language

from ..errors import RelshiftError
from .records import Record
from .tally import Tally

_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{6}")


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang.lower())
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise RelshiftError(
            f"`lang`: can't make a tokenizer for '{lang}'. Give a spaCy language code such as en, "
            f"de or zh, or xx for any language. {error}"
        ) from None


def note_unspaced_text(records: Iterable[Record], nlp: Language, tally: Tally) -> None:
    """Point out text that this tokenizer would leave in a few very long tokens."""
    if nlp.lang not in ("zh", "ja", "th"):
        for record in records:
            if record.tokens is None and _UNSPACED.search(record.text):
                reason = "text in a script without spaces, which needs `lang=zh`, ja or th"
                tally.add("note", reason, record.where)
