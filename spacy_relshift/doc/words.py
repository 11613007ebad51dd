"""The word lists of the resolver's rules."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import srsly


class Words(NamedTuple):
    """
    titles (dict[str, str]): Each one's gender, or "" if it has none.
    genders (dict[str, str]): That of a first name, or of a noun such as "wife".
    people (dict[str, str]): That of each noun for a person, or "" if it has none.
    legal_forms (dict[str, str]): Each one's usual spelling.
    """

    titles: dict[str, str]
    genders: dict[str, str]
    people: dict[str, str]
    legal_forms: dict[str, str]
    offices: set[str]
    kin: set[str]
    ownership: set[str]
    generations: set[str]
    trades: set[str]
    bodies: set[str]
    any_body: set[str]
    other_bodies: set[str]
    minor_words: set[str]
    auxiliaries: set[str]
    empty_verbs: set[str]


@cache
def load_words() -> Words:
    lists: Any = srsly.read_yaml(Path(__file__).with_suffix(".yml"))

    def by_gender(*kinds: str) -> dict[str, str]:
        keys = ((gender, f"{gender}_{kind}") for gender in ("male", "female") for kind in kinds)
        return {word: gender for gender, key in keys for word in lists[key].split()}

    titles = dict.fromkeys(f"{lists['titles']} {lists['offices']}".split(), "") | by_gender(
        "titles"
    )
    people = dict.fromkeys(lists["person_nouns"].split(), "") | by_gender("nouns")
    forms = {word: line.split()[0] for line in lists["legal_forms"] for word in line.split()}
    sets = (set(lists[field].split()) for field in Words._fields[4:])
    return Words(titles, by_gender("names", "nouns"), people, forms, *sets)
