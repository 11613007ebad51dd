"""The elements that a page's own style sheets surely hide."""

import re
from collections.abc import Iterable
from typing import Any

from turbohtml import Element
from turbohtml.cssom import StyleRule, StyleSheet, computed_style

_HIDING = {"display": ("none",), "visibility": ("hidden", "collapse")}
_NAME = re.compile(r"[.#](?:[\w-]|\\.)++")
_SIMPLE = re.compile(rf"\s*+[a-zA-Z\d]*+({_NAME.pattern})\s*")
# The rules in an @media block, which the library passes over.
_CONDITIONAL = re.compile(r"@media[^{}@]*+\{((?:[^{}@]*+\{[^{}]*+\})++)")
# A page may hide all of its content until a script has run.
_CONTENT = "article, h1, main"


class Sheets:
    """Only a rule for one class or id hides, and only if it does so on every screen."""

    def __init__(self, page: Any) -> None:
        self._hiding: set[str] = set()
        self._showing: set[str] = set()
        for style in page.select("style"):
            rules = StyleSheet(style.text).rules
            media = str(style.attrs.get("media", "")).strip().lower()
            if media not in ("", "all", "screen") or style.closest("noscript, template"):
                self._note_showing(rules)
                continue
            self._note_showing(StyleSheet("".join(_CONDITIONAL.findall(style.text))).rules)
            for rule in (rule for rule in rules if _hides(rule.style)):
                matches = map(_SIMPLE.fullmatch, rule.selector_text.split(","))
                self._hiding.update(match[1] for match in matches if match)

    def _note_showing(self, rules: Iterable[StyleRule]) -> None:
        for rule in rules:
            if any(name in rule.style for name in _HIDING) and not _hides(rule.style):
                self._showing.update(n.replace("\\", "") for n in _NAME.findall(rule.selector_text))

    def hide(self, element: Element) -> bool:
        if not self._hiding:
            return False
        names = {
            f"#{element.attrs.get('id')}",
            *(f".{c}" for c in element.attrs.get("class") or ()),
        }
        if names.isdisjoint(self._hiding) or names & self._showing:
            return False
        try:
            # Another rule may win.
            is_hidden = _hides(computed_style(element))
        except (RecursionError, ValueError):
            return False
        return is_hidden and not (element.matches(_CONTENT) or element.select_one(_CONTENT))


def _hides(style: Any) -> bool:
    return any(style.get(name, "").lower() in values for name, values in _HIDING.items())
