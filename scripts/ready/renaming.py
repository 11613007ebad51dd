"""Other names for a text that is read again, so that a model learns contexts and not names."""

import random
import re
from collections import Counter
from dataclasses import replace

from passages import Passage

_WORD = re.compile(r"\b[A-Z][a-z]{3,}\b")
# A word that more texts have, such as "Bank", says what kind of thing is named.
_MAX_TEXTS = 3


class Renamer:
    """Swaps surnames and the rare words of organisations' names. Given names stay, since pronouns
    agree with them, and so do the names that have an acronym."""

    def __init__(self, passages: list[Passage], seed: int) -> None:
        self.chance = random.Random(seed)
        self.counts = Counter(w for p in passages for w in set(re.findall(r"\w+", p.text.lower())))
        found = sorted({item for passage in passages for item in self._list_words(passage).items()})
        self.words = {kind: [word for word, own in found if own == kind] for kind in "PO"}

    def __call__(self, passage: Passage) -> Passage:
        swaps = {w: self.chance.choice(self.words[k]) for w, k in self._list_words(passage).items()}

        def rename(text: str) -> str:
            return _WORD.sub(lambda match: swaps.get(match[0], match[0]), text)

        text, mentions, done = "", [], 0
        for start, end, entity in passage.mentions:
            before, name = rename(passage.text[done:start]), rename(passage.text[start:end])
            text, done = text + before + name, end
            mentions.append((len(text) - len(name), len(text), entity))
        return replace(passage, text=text + rename(passage.text[done:]), mentions=mentions)

    def _list_words(self, passage: Passage) -> dict[str, str]:
        names = [(passage.text[start:end], entity) for start, end, entity in passage.mentions]
        shortened = {entity for name, entity in names if name.isupper()}
        words, kept = {}, set()
        for name, entity in names:
            if entity[0] not in "PO" or entity in shortened:
                kept.update(_WORD.findall(name))
            elif entity[0] == "O" or " " in name:
                words |= dict.fromkeys(_WORD.findall(name)[entity[0] == "P" :], entity[0])
        rare = (word for word in words if self.counts[word.lower()] <= _MAX_TEXTS)
        return {word: words[word] for word in rare if word not in kept}
