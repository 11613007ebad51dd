"""The sentence boundaries that layout and abbreviations settle. A splitter decides the others."""

import re
from collections.abc import Iterator

import numpy
from spacy.tokens import Doc

from ..doc.alignment import set_column

# A name or a number always follows these.
_TITLES = re.compile(
    r"adm|approx|assoc|asst|atty|brig|ca|capt|cf|cmdr|col|cpl|dept|dr|e\.g|est|figs?|fr|ft|gen|gov|"
    r"hon|i\.e|incl|insp|lt|maj|messrs|mrs?|ms|mt|pres|prof|pvt|rep|rev|sen|sgt|st|supt|viz|vs?"
)
# These may also end a sentence.
_ABBREVIATIONS = re.compile(
    r"apr|assn|aug|ave|blvd|bros|co|corp|dec|dir|div|feb|inc|inst|intl|jan|jr|jul|jun|llc|ltd|mar|"
    r"mfg|natl|nov|oct|ph\.d|plc|rd|sec|sept?|sr|univ"
)
_BEFORE_NUMBERS = re.compile(r"al|art|b|c|ch|d|nos?|pp?|vol")
_OPENERS = re.compile(
    r"An?|After|Although|As|At|But|By|During|He|Her|His|However|In|Its?|On|She|That|The|Their|"
    r"There|These|They|This|We|When"
)
_STOP = re.compile(r"[.!?][\"'’”)\]]*+([,;:]?) ((?:[(\[`] ?|[\"'‘“])*+)(?=(\w+)(\.?))")
_LAST_WORD = re.compile(r"\w[\w.]*$")


def mark_sentences(doc: Doc, text: str) -> None:
    """Mark the tokens that do or don't start a sentence, unless the Doc says so already.

    text (str): The Doc's text, with a line break in place of the space after each block.
    """
    # No splitter ends a sentence at a stop that the tokenizer has left on its word.
    found = [x for x in _judge_stops(text) if x[2] or doc.char_span(x[0], x[0] + 1) is not None]
    if not found and "\n" not in text:
        return
    flags, offsets = doc.to_array(["SENT_START", "IDX"]).astype(int).T
    marks = numpy.zeros(len(doc) + 1, dtype=int)
    for stop, word, is_end in found:
        first, last = offsets.searchsorted([stop + 1, word + 1])
        marks[first:last] = -1
        marks[offsets.searchsorted(text.index(" ", stop))] = 1 if is_end else -1
    marks[offsets.searchsorted([line.end() for line in re.finditer("\n", text)])] = 1
    set_column(doc, "SENT_START", numpy.where(flags, flags, marks[:-1]))


def _judge_stops(text: str) -> Iterator[tuple[int, int, bool]]:
    """YIELDS (tuple): The places of a stop and of the next word, and whether a sentence ends."""
    has_capitals = not text.islower()
    for match in _STOP.finditer(text):
        stop, (comma, opening, after, is_initial) = match.start(), match.groups()
        before = _LAST_WORD.search(text[max(stop - 12, 0) : stop]) if text[stop] == "." else None
        word = before[0].lower() if before else ""
        is_short = _ABBREVIATIONS.fullmatch(word) or word == "st"
        may_end = is_short or (word[-1:].isalpha() and not _TITLES.fullmatch(word))
        if may_end and not comma and _OPENERS.fullmatch(after) and not is_initial:
            yield stop, match.end(), True
        elif (
            is_short
            or _TITLES.fullmatch(word)
            or (after[0].isdigit() and _BEFORE_NUMBERS.fullmatch(word))
            or comma
            or (after.isalpha() and after.islower() and has_capitals)
        ):
            yield stop, match.end(), False
        elif opening and after[0].isupper() and "." not in word and len(word) != 1:
            # A splitter would leave the bracket or the quote with the sentence before.
            yield stop, match.end(), True
