"""Users' text, made safe for the file that it is written into."""

import re

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """Replace the characters that XML can't hold, even escaped, with U+FFFD."""
    return _NOT_IN_XML.sub("\ufffd", text)


def cell_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would read as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def from_cell_text(text: str) -> str:
    """Undo `cell_text`."""
    return text[1:] if text.startswith("'") and cell_text(text[1:]) == text else text
