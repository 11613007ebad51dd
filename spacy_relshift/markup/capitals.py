"""Guessing the usual letter case of a text in capitals, in which a model can't see the names."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from .draft import Edit

_N_BITS = 2**19
_MAX_WORDS = 10_000
# A word that is seen once may be somebody's own, and even its hash is not kept.
_MIN_COUNT = 2
# Fewer words in capitals may well be a name.
_MIN_WORDS = 4

_LINE = re.compile(".+")
_WORD = re.compile(r"[^\W\d_]+")
_SYMBOLS = re.compile(r"(?:[\w-]{1,6}[,;/] ?){2,}+(?:AND )?[\w-]{1,6}\.?")
_ENGLISH = re.compile(
    r"\w{3,}(?:able|ed|ful|ies|ing|ists?|ity|ive|ly|ments?|ness|ous|tions?)|based|began|born|bought|"
    r"died|found|founder|grew|held|husband|led|left|lives?|met|owns?|owned|runs|said|says|sold|"
    r"took|told|went|wife|won|works?|wrote|years?"
)


class CommonWords:
    """The words that are usually written in small letters, as one bit at the hash of each.

    bits (bytes): Empty if none were learned.
    """

    def __init__(self, bits: bytes = b"") -> None:
        self.bits = bits

    @classmethod
    def learn(cls, texts: Iterable[str]) -> "CommonWords":
        counts = Counter(word for text in texts for word in _WORD.findall(text)[1:])
        small = (word for word, _ in counts.most_common() if word.islower())
        words = [word for word in small if counts[word] >= max(counts[word.title()], _MIN_COUNT)]
        bits = bytearray(_N_BITS // 8)
        for byte, bit in map(_locate, words[:_MAX_WORDS]):
            bits[byte] |= 1 << bit
        return cls(bytes(bits))

    def __contains__(self, word: str) -> bool:
        byte, bit = _locate(word)
        return bool(self.bits and self.bits[byte] >> bit & 1)


def _locate(word: str) -> tuple[int, int]:
    return divmod(zlib.crc32(word.encode("utf8", "replace")) % _N_BITS, 8)


def restore_case(text: str, common: CommonWords, stop_words: Collection[str]) -> Iterator[Edit]:
    """In each line that is all capitals, write each word as a name unless it is common. A symbol
    such as "TP53" stays, and so does a list of short ones."""
    for line in _LINE.finditer(text):
        is_read = line[0].isupper() and not _SYMBOLS.fullmatch(line[0])
        words = list(_WORD.finditer(text, *line.span())) if is_read else []
        for index, word in enumerate(words if len(words) >= _MIN_WORDS else ()):
            small, before = word[0].lower(), text[max(word.start() - 2, 0) : word.start()]
            after = text[word.end() : word.end() + 1]
            is_common = small in stop_words or small in common or _ENGLISH.fullmatch(small)
            # Some letters, such as "İ" and "ß", are two in the other case.
            is_resized = not len(small) == len(small.title()) == len(word[0])
            if (len(small) == 1 and after == ".") or after.isdigit() or is_resized:
                continue
            if is_common or (len(small) < 3 and before.endswith(("'", "’"))):
                opens = not index or before in (". ", "! ", "? ")
                yield *word.span(), small.title() if opens else small
            elif len(small) > 2 or small in ("mr", "ms", "dr", "st", "co"):
                yield *word.span(), small.title()
