"""Public corpora in the ready model's labels. Each teaches only what it was annotated for."""

import html
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import srsly
from passages import LABELS, Passage

from spacy_relshift import NO_RELATION

_JOB = ("works_for", "formerly_worked_for")
_OWNER = ("owns", "formerly_owned")

# For each of Wikidata's properties: whether ours points the other way, and labels of which one
# holds. DocRED has many facts of countries and regions that only the world's knowledge gives.
_WIKIDATA: dict[str, list[tuple[bool, tuple[str, ...]]]] = defaultdict(list)
for _properties, _is_reversed, *_labels in [
    ("P19", False, "born_in"),
    ("P20", False, "died_in"),
    ("P569", False, "born_on"),
    ("P570", False, "died_on"),
    ("P69", False, "studied_at"),
    ("P26", False, "married_to"),
    ("P22 P25", False, "child_of"),
    ("P40", True, "child_of"),
    ("P3373", False, "sibling_of"),
    ("P159", False, "based_in"),
    ("P17 P131 P740 P495 P276", False, "based_in", NO_RELATION),
    ("P571", False, "founded_in"),
    ("P112", True, "founded"),
    ("P551", False, "lives_in"),
    ("P108", False, *_JOB),
    ("P54 P102 P463", False, "member_of", "formerly_worked_for"),
    ("P527", True, "member_of", "formerly_worked_for"),
    ("P166", False, "won"),
    ("P50 P57 P86 P170", True, "created"),
    ("P176 P178", True, "makes"),
    ("P127 P749", True, *_OWNER),
    ("P355", False, *_OWNER),
    ("P6 P35 P488", True, "leads", NO_RELATION),
    ("P17 P131 P30 P361 P706", False, "located_in", NO_RELATION),
    ("P150 P527 P36", True, "located_in", NO_RELATION),
]:
    for _property in _properties.split():
        _WIKIDATA[_property].append((_is_reversed, tuple(_labels)))

# The share of our facts that Re-DocRED marks. It is an estimate, and 0 for the labels not listed.
_REDOCRED_COVERAGE = {
    **dict.fromkeys(("born_in", "died_in", "born_on", "died_on", "studied_at", "founded_in"), 1.0),
    **dict.fromkeys(("married_to", "child_of", "sibling_of", "founded", "based_in"), 1.0),
    **dict.fromkeys(("located_in", "member_of", "won", "owns"), 0.8),
    **dict.fromkeys(("created", "makes", "works_for", "formerly_worked_for", "leads"), 0.5),
    **dict.fromkeys(("lives_in", "formerly_owned", "plans_to_acquire", "invested_in"), 0.5),
}
_DOCRED_TYPES = {"PER": "P", "ORG": "O", "LOC": "L", "TIME": "D", "MISC": "M"}
_DATE = re.compile(r"\b\d{3,4}\b(?!s)|\b(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)")
_NO_SPACE_BEFORE = re.compile(r"[,.;:!?%)\]”-]|['’]s?|n't")
# benchmarks/wikipedia.py tests on the first 30 with three of these facts, and tunes on the next 80.
_BENCHMARK_PROPERTIES = Path(__file__).parents[2] / "benchmarks" / "schemas" / "wikipedia.yml"
_HELD_OUT = 110

# For each of KnowledgeNet's properties: its subject's type, its object's, and as for Wikidata.
KNOWLEDGENET = {
    "CEO": ("O", "P", True, ("leads", "formerly_worked_for")),
    "FOUNDED_BY": ("O", "P", True, ("founded",)),
    "SUBSIDIARY_OF": ("O", "O", True, _OWNER),
    "EMPLOYEE_OR_MEMBER_OF": ("P", "O", False, (*_JOB, "member_of")),
    "EDUCATED_AT": ("P", "O", False, ("studied_at",)),
    "SPOUSE": ("P", "P", False, ("married_to",)),
    "CHILD_OF": ("P", "P", False, ("child_of",)),
    "HEADQUARTERS": ("O", "L", False, ("based_in",)),
    "DATE_FOUNDED": ("O", "D", False, ("founded_in",)),
    "PLACE_OF_BIRTH": ("P", "L", False, ("born_in",)),
    "PLACE_OF_RESIDENCE": ("P", "L", False, ("lives_in",)),
    "DATE_OF_BIRTH": ("P", "D", False, ("born_on",)),
    "DATE_OF_DEATH": ("P", "D", False, ("died_on",)),
    "NATIONALITY": ("P", "L", False, ("citizen_of",)),
    "POLITICAL_AFFILIATION": ("P", "O", False, ("member_of",)),
}
# A sentence that was read for these says nothing against other facts of their labels.
_NARROWER = ("CEO", "POLITICAL_AFFILIATION")
# A text and, for each property that it was read for, its facts' offsets: a subject's, an object's.
Sentence = tuple[str, dict[str, list[list[int]]]]
PRONOUN = re.compile(
    r"(?i)(s?he|hi[ms]|her|its?|they|the(m|ir)|i|me|my|we|us|our|who(se|m)?|your?|which|that)(sel\w+)?"
)


def read_docred(data: Path) -> tuple[list[Passage], list[Passage]]:
    """RETURNS (tuple): Re-DocRED's documents that no benchmark has, and DocRED's, best first."""
    revised = json.loads((data / "redocred" / "dev_revised.json").read_bytes())
    scored = set(srsly.read_yaml(_BENCHMARK_PROPERTIES))
    rich = [item["title"] for item in revised if len(_list_scored(item, scored)) >= 3]
    complete = [_read_document(item) for item in revised]
    titles = {item["title"] for item in revised}
    items = srsly.read_gzip_json(data / "docred" / "train_annotated.json.gz")
    original = [_read_document(item) for item in items if item["title"] not in titles]
    kept = [
        p
        for p, item in zip(complete, revised, strict=True)
        if item["title"] not in rich[:_HELD_OUT]
    ]

    # DocRED's missing facts are a label shift, whose size the revised documents show.
    ours, theirs = _count_labels(original), _count_labels(complete)
    shares = {label: min(ours[label] / theirs[label], 1.0) for label in theirs}
    for passage in original:
        passage.coverage = {k: share * shares.get(k, 0.4) for k, share in passage.coverage.items()}

    def weigh(passage: Passage) -> float:
        labels = {label for *_, (label, *others) in passage.facts if NO_RELATION not in others}
        return sum(ours[label] ** -0.5 for label in labels) / len(passage.text) ** 0.5

    return kept, sorted(original, key=weigh, reverse=True)


def _list_scored(item: Any, scored: set[str]) -> set[tuple[Any, ...]]:
    facts = ((f["r"], f["h"], f["t"]) for f in item["labels"] if f["r"] in scored)
    return {(label, *(sorted(ends) if label == "P26" else ends)) for label, *ends in facts}


def _count_labels(passages: list[Passage]) -> Counter[str]:
    """The facts of each label in a mean document."""
    counts: Counter[Any] = Counter()
    for passage in passages:
        facts = {(h, t, label) for h, t, (label, *rest) in passage.facts if NO_RELATION not in rest}
        for *_, label in facts:
            counts[label] += 1 / len(passages)  # type: ignore[assignment]
    return counts


def _read_document(item: Any) -> Passage:
    passage = Passage(coverage={k: _REDOCRED_COVERAGE.get(k, 0.0) for k in LABELS})
    places, is_glued, in_quotes = {}, True, False
    for number, words in enumerate(item["sents"]):
        for index, word in enumerate(map(str.strip, words)):
            in_quotes ^= word == '"'
            closes = not word or _NO_SPACE_BEFORE.fullmatch(word) or (word == '"' and not in_quotes)
            passage.text += word if is_glued or closes else f" {word}"
            places[number, index] = len(passage.text) - len(word), len(passage.text)
            is_glued = word in ("(", "[", "“", "$", "-") or (word == '"' and in_quotes)

    ids = {}
    for number, mentions in enumerate(item["vertexSet"]):
        letter = _DOCRED_TYPES.get(mentions[0]["type"])
        if letter and (letter != "D" or _DATE.search(mentions[0]["name"])):
            ids[number] = f"{letter}{number}"
            for mention in mentions:
                sentence, (start, end) = mention["sent_id"], mention["pos"]
                start += end - start > 1 and item["sents"][sentence][start] == "the"
                edges = places[sentence, start][0], places[sentence, end - 1][1]
                passage.mentions.append((*edges, ids[number]))
    for fact in item["labels"]:
        if fact["h"] in ids and fact["t"] in ids:
            ends = ids[fact["h"]], ids[fact["t"]]
            for is_reversed, labels in _WIKIDATA[fact["r"]]:
                passage.add_fact(*ends[:: -1 if is_reversed else 1], *labels)
    return passage


def read_sentences(data: Path, folds: str) -> dict[str, Sentence]:
    """RETURNS (dict): KnowledgeNet's sentences, by address. A pronoun's facts are left out."""
    with zipfile.ZipFile(data / "knowledgenet" / "human_readable-v10-notest.zip") as archive:
        page = archive.read("human_readable-v10-notest.html").decode("utf8")
    sentences: dict[str, Sentence] = {}
    for row in re.findall(r"(?s)<tr><td.*?</tr>", page):
        fold, doc, start, end, *offsets, name, cell = re.findall(r"(?s)<td[^>]*>(.*?)</td>", row)
        text = re.sub(r"</?(p|a|span)\b[^>]*>", "", cell)[1:]
        text = text if len(text) == int(end) - int(start) else html.unescape(text)
        if fold in folds:
            address = f"knowledgenet:{doc}:{start}"
            facts = sentences.setdefault(address, (text, {}))[1].setdefault(name, [])
            places = [int(offset) - int(start) for offset in offsets if offset != "-"]
            ends = (text[a:b] for a, b in zip(places[::2], places[1::2], strict=True))
            if places and not any(PRONOUN.fullmatch(words) and words != "US" for words in ends):
                facts.append(places)
    return sentences


def read_knowledgenet(data: Path) -> Iterator[Passage]:
    """Folds 1 to 3, less the sentences that have no two names, or that fold 4 has too."""
    tested = {text for text, _ in read_sentences(data, "4").values()}
    for text, read in read_sentences(data, "123").values():
        passage = Passage(text, coverage=dict.fromkeys(LABELS, 0.0), all_mentions=False)
        ids: dict[tuple[int, int], str] = {}
        for name, facts in read.items():
            *letters, is_reversed, labels = KNOWLEDGENET[name]
            # "A Dutch retailer" has no headquarters there.
            share = 0.7 if name == "HEADQUARTERS" else 1.0
            passage.coverage |= dict.fromkeys(() if name in _NARROWER else labels, share)
            for places in facts:
                # "Where" and "the company" are no names.
                if any(text[a:b].islower() for a, b in (places[:2], places[2:])):
                    continue
                ends = []
                for letter, start, end in zip(letters, places[::2], places[1::2], strict=True):
                    ends.append(ids.setdefault((start, end), f"{letter}{text[start:end]}"))
                passage.add_fact(*ends[:: -1 if is_reversed else 1], *labels)
        passage.mentions = [(*place, entity) for place, entity in ids.items()]
        if text not in tested and (passage.facts or len(re.findall(r"[a-z,] [A-Z12]", text)) > 1):
            yield passage
