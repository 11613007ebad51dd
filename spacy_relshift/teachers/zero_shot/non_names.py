"""What a general recogniser takes for a name: titles, codes and a document's defined terms."""

import re
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Span

from ...doc.names import get_anaphor, is_organisation, strip_name
from ...doc.words import load_words
from ...entities.origin import IsGuess

# "(NYSE: NVC)", or "(Nasdaq: KELP; TSX: KLP.A)".
_LISTING = r"[A-Z][\w .&/-]{1,24}: ?[A-Z\d][A-Z\d.-]{0,7}"
_TICKERS = re.compile(rf"\({_LISTING}(?:(?:[;,]| and) {_LISTING}){{0,5}}\)")
# '(the "Buyer")', or '("Kelp" or the "Company")'. An acronym is a name.
_DEFINED = re.compile(r'(?:\(|, |\bor )the ["“]([A-Z][a-z][\w -]{0,40})["”]\)')
_OFFICER = re.compile(r"(?i)chief( \w+){1,2} officer")
_QUOTES = re.compile(r'["“”]')


def drop_non_names(doc: Doc, mentions: Sequence[Span], is_guess: IsGuess) -> Iterator[Span]:
    """Leave those out, and cut the office from "Norvale CFO"."""
    text, known = doc.text, load_words()
    in_tickers = {i for found in _TICKERS.finditer(text) for i in range(*found.span())}
    terms = set(_DEFINED.findall(text))
    for span in mentions:
        if not is_guess(span):
            yield span
            continue
        name = strip_name(_QUOTES.sub("", span.text))
        words = name.lower().replace(".", " ").split()
        is_title = all(known.titles.get(word) == "" for word in words) or _OFFICER.fullmatch(name)
        # "The Company" is left to the resolver, which reads it as an anaphor.
        is_term = name in terms or get_anaphor(f"the {name.lower()}")
        if is_title or is_term or span.start_char in in_tickers or _is_code(span):
            continue
        has_office = is_organisation(span.label_) and span[-1].lower_ in known.offices
        yield Span(doc, span.start, span.end - 1, span.label) if has_office else span


def _is_code(span: Span) -> bool:
    """As "CA" is in "Carlsbad (CA)", where it is no organisation, and "EU" isn't in "European
    Union (EU)"."""
    doc, name = span.doc, span.text
    if not (is_organisation(span.label_) and len(name) == 2 and name.isupper() and span.start):
        return False
    before = doc[max(span.start - 6, 0) : span.start].text
    return before.endswith("(") and not "".join(filter(str.isupper, before)).endswith(name)
