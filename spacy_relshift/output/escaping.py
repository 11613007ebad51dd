"""Users' text, made safe for the file that it is written into."""

import re

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def xml_text(text: str) -> str:
    """Replace the characters that XML can't hold, even escaped, with U+FFFD."""
    return _NOT_IN_XML.sub("\ufffd", text)
