"""What counts, and what doesn't, when two names are compared."""

import re
import unicodedata

# A minus sign is a hyphen that joins nothing: "CD4- T cells", "(-)-nicotine" and "-5".
_MINUS = re.compile(r"(?<=[\w(])[-‐–](?![\w(])|(?<![\w)\]-])[-‐–](?=\d)")
_PRIME = re.compile(r"(?<=\d)['’′](?!s\b)")
_PIECE = re.compile(r"\d+|[^\W\d_]+|\S")


def fold_text(name: str) -> str:
    """Drop letter case, spacing and the forms of characters, which never tell two names apart."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def split_name(name: str) -> list[str]:
    """A name's words, numbers and signs, in order. Other punctuation only separates them."""
    name = _MINUS.sub("−", _PRIME.sub("´", unicodedata.normalize("NFKC", name)))
    pieces = _PIECE.findall(name)
    return [p for p in pieces if p in "#%" or unicodedata.category(p[0])[0] not in "PC"]
