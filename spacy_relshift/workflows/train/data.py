"""The Docs that `train` learns from, and what is wrong with them."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, filterfalse
from pathlib import Path
from statistics import median

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_model

from ...corpus.annotations import convert_docs
from ...corpus.records import Record
from ...corpus.splits import assign_parts
from ...doc import Relation, get_pairs, get_relations
from ...doc.arguments import get_arguments
from ...doc.facts import get_facts, has_facts, place_facts, set_facts, state_facts
from ...doc.names import is_anaphor
from ...errors import RelshiftError
from ...saved import READY

MIN_RELATIONS = 50
MIN_PER_LABEL = 10

_DEV_SHARE = 0.1
_MAX_DEV_WORDS = 30_000
_MIN_DOCS_TO_SPLIT = 10
# How many mentions the ready model is shown, and with how many tokens on each side.
_N_MENTIONS = 60
_CONTEXT = 15
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
# Names that the common schemes give to one kind of entity.
_SYNONYMS = (
    {"person", "per", "pers", "peop", "people"},
    {"org", "organization", "organisation"},
    {"loc", "location", "place"},
)


def read_docs(
    paths: Sequence[Path], nlp: Language, encoding: str = "utf-8"
) -> tuple[list[Doc], int]:
    """Read some files. A text in a later one is a correction of the same text in an earlier one.

    RETURNS (tuple[list[Doc], int]): The Docs, and how many were replaced.
    """
    docs: list[Doc] = []
    n_read = 0
    for path in paths:
        new = [doc for doc in convert_docs(path, nlp, encoding=encoding) if len(doc)]
        texts = {doc.text for doc in new}
        docs = [*(doc for doc in docs if doc.text not in texts), *new]
        n_read += len(new)
    if not any(map(get_links, docs)):
        raise RelshiftError(
            f"{', '.join(map(str, paths))} has no relations. Were they left out of the export?"
        )
    return docs, n_read - len(docs)


def get_links(doc: Doc) -> Sequence[Relation]:
    """What a Doc teaches: its facts, each placed at two mentions, or else its relations."""
    return place_facts(doc) or get_relations(doc)


def settle_level(docs: Sequence[Doc]) -> None:
    """If any Doc has facts, a model learns those. So give the others the facts that they state."""
    if any(map(get_facts, docs)):
        for doc in filterfalse(has_facts, docs):
            set_facts(doc, state_facts(get_relations(doc)))


def count_docs(docs: Sequence[Doc]) -> str:
    entities, relations = (sum(map(len, map(get, docs))) for get in (get_arguments, get_links))
    unit = "facts" if any(map(get_facts, docs)) else "relations"
    return f"{len(docs):,} docs, {entities:,} entities, {relations:,} {unit}"


def choose_dev(
    docs: list[Doc], given: list[Doc] | None, seed: int, tell: Callable[[str], object]
) -> tuple[list[Doc], list[Doc]]:
    """Find what to train on, and a dev set that repeats none of it."""
    dev = _drop_seen(given or [], docs)
    if given and len(dev) < len(given):
        n_seen = len(given) - len(dev)
        tell(f"Left out of the dev set: {n_seen:,} of {len(given):,} docs, which training has too")
    if is_split := not any(map(get_links, dev)):
        docs, dev = split_off_dev(docs, seed)
    tell(f"Training on {count_docs(docs)}")
    if dev:
        tell(f"Dev set: {count_docs(dev)}{', split off by document' * is_split}")
    return docs, dev


def _drop_seen(dev: list[Doc], docs: list[Doc]) -> list[Doc]:
    """Drop the Docs whose text, or every sentence, is in training, in any case or spacing."""

    def fold(doc: Doc) -> list[str]:
        texts = (doc.text, *_SENTENCE_END.split(doc.text))
        return ["".join(text.casefold().split()) for text in texts]

    seen = {"", *(text for doc in (docs if dev else ()) for text in fold(doc))}
    folded = zip(dev, map(fold, dev), strict=True)
    return [doc for doc, (whole, *parts) in folded if not (whole in seen or seen >= {*parts})]


def split_off_dev(docs: list[Doc], seed: int) -> tuple[list[Doc], list[Doc]]:
    """Hold out whole documents. The dev set is empty if there are too few."""
    records = [
        Record(doc.text, id=doc.user_data.get("id"), meta=doc.user_data.get("meta", {}))
        for doc in docs
    ]
    share = min(_DEV_SHARE, _MAX_DEV_WORDS / sum(map(len, docs)))
    try:
        parts = assign_parts(records, {"train": 1 - share, "dev": share}, seed)
    except RelshiftError:
        return docs, []
    train, dev = ([d for d, p in zip(docs, parts, strict=True) if p == n] for n in ("train", "dev"))
    if len(docs) < _MIN_DOCS_TO_SPLIT or len(dev) > len(train):
        return docs, []
    dev = _drop_seen(dev, train)
    return (train, dev) if any(map(get_links, dev)) and any(map(get_links, train)) else (docs, [])


def marks_one_pair(docs: Sequence[Doc]) -> bool:
    """Whether the only entities that are marked are those of a sentence's one annotated pair."""
    listed = [doc for doc in docs if get_pairs(doc) is not None and not get_facts(doc)]
    return len(listed) > 0.9 * len(docs) and median(len(get_arguments(d)) for d in listed) <= 2


def measure_familiarity(docs: Sequence[Doc]) -> float:
    """The share of related mentions in which the ready model sees a person, an organisation, a
    place or a date. Its MISC doesn't count, since it gives that to any strange term."""
    nlp, known = load_model(READY), []
    related = [doc for doc in docs if get_links(doc)]
    for doc in random.Random(0).sample(related, len(related)):
        ends = {end for relation in get_links(doc) for end in (relation.head, relation.tail)}
        for end in filterfalse(is_anaphor, sorted(ends)[:_N_MENTIONS]):
            text = doc[max(end.start - _CONTEXT, 0) : end.end + _CONTEXT]
            start, stop = end.start_char - text.start_char, end.end_char - text.start_char
            found = (span for span in nlp(text.text).ents if span.label_ != "MISC")
            known.append(any(span.start_char < stop and start < span.end_char for span in found))
        if len(known) >= _N_MENTIONS:
            break
    return sum(known) / max(len(known), 1)


def find_problems(docs: Sequence[Doc]) -> Iterator[str]:
    """Say what no amount of training will make up for."""
    labels = Counter(relation.label for doc in docs for relation in get_links(doc))
    if labels.total() < MIN_RELATIONS:
        yield (
            f"The data has only {labels.total()} relation(s), so expect a poor model. "
            "A usable one takes about 200."
        )
    if rare := [f"'{label}' ({n})" for label, n in labels.most_common() if n < MIN_PER_LABEL]:
        yield (
            f"These labels have too few examples to be learned: {', '.join(rare)}. Annotate at "
            f"least {MIN_PER_LABEL} of each, or merge or drop them with `relshift convert`."
        )
    if doubles := _find_double_types(docs):
        yield (
            f"The data seems to mix two schemes of entity types: {', '.join(doubles)}. The model "
            "would have to guess which scheme a text is in. Give each kind of entity one name."
        )


def _find_double_types(docs: Sequence[Doc]) -> list[str]:
    """Find types that are one word, or that share many entities and never meet in a Doc."""
    seen: dict[str, set[int]] = defaultdict(set)
    names: dict[str, set[str]] = defaultdict(set)
    for number, doc in enumerate(docs):
        for span in get_arguments(doc):
            seen[span.label_].add(number)
            names[span.label_].add(span.text)
    doubles = []
    for first, second in combinations(sorted(seen), 2):
        folded = {first.casefold(), second.casefold()}
        same_word = len(folded) == 1 or any(folded <= group for group in _SYNONYMS)
        shared = len(names[first] & names[second])
        same_names = shared >= max(3, 0.2 * min(len(names[first]), len(names[second])))
        if same_word or (same_names and seen[first].isdisjoint(seen[second])):
            doubles.append(f"{first} and {second}")
    return doubles
