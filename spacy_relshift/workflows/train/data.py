"""The Docs that `train` learns from, and what is wrong with them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import median

from spacy.language import Language
from spacy.tokens import Doc

from ...corpus.annotations import convert_docs
from ...corpus.records import Record
from ...corpus.splits import assign_parts
from ...doc import Relation, get_pairs, get_relations
from ...doc.arguments import get_arguments
from ...doc.facts import get_facts, place_facts
from ...errors import RelshiftError

MIN_RELATIONS = 50
MIN_PER_LABEL = 10

_DEV_SHARE = 0.1
_MAX_DEV_WORDS = 30_000
_MIN_DOCS_TO_SPLIT = 10
# Names that the common schemes give to one kind of entity.
_SYNONYMS = (
    {"person", "per", "pers", "peop", "people"},
    {"org", "organization", "organisation"},
    {"loc", "location", "place"},
)


def read_docs(paths: Sequence[Path], nlp: Language) -> tuple[list[Doc], int]:
    """Read some files. A text in a later one is a correction of the same text in an earlier one.

    RETURNS (tuple[list[Doc], int]): The Docs, and how many were replaced.
    """
    docs: list[Doc] = []
    n_read = 0
    for path in paths:
        new = [doc for doc in convert_docs(path, nlp) if len(doc)]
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


def count_docs(docs: Sequence[Doc]) -> str:
    entities, relations = (sum(map(len, map(get, docs))) for get in (get_arguments, get_links))
    unit = "facts" if any(map(get_facts, docs)) else "relations"
    return f"{len(docs):,} docs, {entities:,} entities, {relations:,} {unit}"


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
    return (train, dev) if any(map(get_links, dev)) and any(map(get_links, train)) else (docs, [])


def marks_one_pair(docs: Sequence[Doc]) -> bool:
    """Whether the only entities that are marked are those of a sentence's one annotated pair."""
    listed = [doc for doc in docs if get_pairs(doc) is not None]
    return len(listed) > 0.9 * len(docs) and median(len(get_arguments(d)) for d in listed) <= 2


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
