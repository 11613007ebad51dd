"""One small corpus, spelled out in every format, and shortcuts for converting files."""

import json
from itertools import accumulate
from typing import NamedTuple

import spacy
from typer.testing import CliRunner

from spacy_relshift.cli import app
from spacy_relshift.corpus.io.corpora import read_corpus
from spacy_relshift.workflows.convert import convert
from tests.util import triples

# The multi-language tokenizer is much the quickest to build.
NLP = spacy.blank("xx")


class Mention(NamedTuple):
    first: int
    stop: int
    start: int
    end: int
    text: str
    type: str


class Sentence:
    def __init__(self, text, entities, relations):
        self.text, self.words, self.relations = text, text.split(), relations
        starts = [0, *accumulate(len(word) + 1 for word in self.words)]
        self.tokens = [
            {"text": word, "start": starts[i], "end": starts[i + 1] - 1, "id": i, "ws": True}
            for i, word in enumerate(self.words)
        ]
        self.mentions = [
            Mention(i, j, starts[i], starts[j] - 1, " ".join(self.words[i:j]), label)
            for i, j, label in entities
        ]
        self.links = [(self.mentions[h], self.mentions[t], label) for h, t, label in relations]

    def pairs(self, negative):
        """The rows of a format that has one pair a record."""
        return self.links or [(*self.mentions, negative)]


SENTENCES = [
    Sentence(
        "Zoë Okri joined Acme , a firm in Oslo .",
        [(0, 2, "PER"), (3, 4, "ORG"), (8, 9, "LOC")],
        [(0, 1, "works_for"), (1, 2, "based_in")],
    ),
    Sentence("Lima is where Chen was born .", [(0, 1, "LOC"), (3, 4, "PER")], [(1, 0, "born_in")]),
    Sentence("Dora never visited Quito .", [(0, 1, "PER"), (3, 4, "LOC")], []),
]
TRIPLES = [
    ("Zoë Okri", "works_for", "Acme"),
    ("Acme", "based_in", "Oslo"),
    ("Chen", "born_in", "Lima"),
]


def native(s):
    entities = [{"start": m.start, "end": m.end, "label": m.type} for m in s.mentions]
    relations = [{"head": h, "tail": t, "label": label} for h, t, label in s.relations]
    return {"text": s.text, "entities": entities, "relations": relations}


def prodigy(s):
    def span(m):
        ends = {"token_start": m.first, "token_end": m.stop - 1}
        return {"start": m.start, "end": m.end, **ends, "label": m.type}

    relations = [
        {"head": h.stop - 1, "child": t.stop - 1, "label": label}
        | {"head_span": span(h), "child_span": span(t)}
        for h, t, label in s.links
    ]
    spans = list(map(span, s.mentions))
    task = {"text": s.text, "tokens": s.tokens, "spans": spans, "relations": relations}
    return task | {"answer": "accept"}


def label_studio(s):
    regions = [
        {"id": f"r{i}", "from_name": "label", "to_name": "text", "type": "labels"}
        | {"value": {"start": m.start, "end": m.end, "text": m.text, "labels": [m.type]}}
        for i, m in enumerate(s.mentions)
    ]
    arrows = [
        {"from_id": f"r{h}", "to_id": f"r{t}", "type": "relation", "direction": "right"}
        | {"labels": [label]}
        for h, t, label in s.relations
    ]
    return {"data": {"text": s.text}, "annotations": [{"result": regions + arrows}]}


def doccano(s):
    entities = [
        {"id": 10 + i, "start_offset": m.start, "end_offset": m.end, "label": m.type}
        for i, m in enumerate(s.mentions)
    ]
    relations = [{"from_id": 10 + h, "to_id": 10 + t, "type": label} for h, t, label in s.relations]
    return {"text": s.text, "entities": entities, "relations": relations}


def ubiai(s):
    tokens = [
        {"text": m.text, "start": m.start, "end": m.end, "entityLabel": m.type}
        | {"token_start": m.first, "token_end": m.stop - 1}
        for m in s.mentions
    ]
    links = [{"head": h.first, "child": t.first, "relationLabel": label} for h, t, label in s.links]
    return {"document": s.text, "tokens": tokens, "relations": links}


def spert(s):
    entities = [{"start": m.first, "end": m.stop, "type": m.type} for m in s.mentions]
    relations = [{"head": h, "tail": t, "type": label} for h, t, label in s.relations]
    return {"tokens": s.words, "entities": entities, "relations": relations}


def cotype(s):
    mentions = [{"start": i, "text": m.text, "label": m.type} for i, m in enumerate(s.mentions)]
    links = [{"em1Text": h.text, "em2Text": t.text, "label": label} for h, t, label in s.links]
    return {"sentText": s.text, "entityMentions": mentions, "relationMentions": links}


def crossre(s):
    ner = [[m.first, m.stop - 1, m.type] for m in s.mentions]
    relations = [[h.first, h.stop - 1, t.first, t.stop - 1, label] for h, t, label in s.links]
    return {"sentence": s.words, "ner": ner, "relations": relations}


def dygie(s):
    item = crossre(s)
    return {"sentences": [s.words], "ner": [item["ner"]], "relations": [item["relations"]]}


def docred(s):
    vertices = [[{"sent_id": 0, "pos": [m.first, m.stop], "type": m.type}] for m in s.mentions]
    labels = [{"h": h, "t": t, "r": label} for h, t, label in s.relations]
    return {"title": s.words[0], "sents": [s.words], "vertexSet": vertices, "labels": labels}


def tacred(s, head, tail, label):
    item = {"token": s.words, "relation": label}
    for role, m in (("subj", head), ("obj", tail)):
        item |= {f"{role}_start": m.first, f"{role}_end": m.stop - 1, f"{role}_type": m.type}
    return item


def opennre(s, head, tail, label):
    h, t = ({"name": m.text, "pos": [m.first, m.stop], "type": m.type} for m in (head, tail))
    return {"token": s.words, "h": h, "t": t, "relation": label}


def fewrel(s, head, tail):
    h, t = ([m.text.lower(), f"Q{m.start}", [list(range(m.first, m.stop))]] for m in (head, tail))
    return {"tokens": s.words, "h": h, "t": t}


def semeval(number, s, head, tail, label):
    one, two = sorted((head, tail))
    text = (
        f"{s.text[: one.start]}<e1>{one.text}</e1>{s.text[one.end : two.start]}"
        f"<e2>{two.text}</e2>{s.text[two.end :]}"
    )
    direction = "" if label == "Other" else "(e1,e2)" if head == one else "(e2,e1)"
    return f'{number}\t"{text}"\n{label}{direction}\nComment:\n\n'


def brat(s):
    lines = [f"T{i}\t{m.type} {m.start} {m.end}\t{m.text}" for i, m in enumerate(s.mentions)]
    lines += [f"R{i}\t{label} Arg1:T{h} Arg2:T{t}" for i, (h, t, label) in enumerate(s.relations)]
    return "\n".join(lines) + "\n"


def rows(negative):
    return [(s, *pair) for s in SENTENCES for pair in s.pairs(negative)]


def as_lines(items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def as_array(items):
    return json.dumps(list(items), ensure_ascii=False, indent=1)


BY_SENTENCE = [native, prodigy, label_studio, doccano, ubiai, spert, cotype, crossre, dygie, docred]
# The objects of each JSON format.
ITEMS = {
    **{write.__name__.replace("_", "-"): list(map(write, SENTENCES)) for write in BY_SENTENCE},
    "tacred": [tacred(*row) for row in rows("no_relation")],
    "opennre": [opennre(*row) for row in rows("NA")],
    "fewrel": [{label: [fewrel(s, h, t)] for s, h, t, label in rows("None")}],
}
TABLE = [
    ["text", "head", "tail", "label", "head_type", "tail_type"],
    *([s.text, h.text, t.text, label, h.type, t.type] for s, h, t, label in rows("no_relation")),
]


def as_table(table, separator=","):
    def quote(cell):
        return f'"{cell}"' if separator in cell else cell

    return "".join(separator.join(map(quote, row)) + "\n" for row in table)


# Each format's files by name.
FILES = {
    **{name: {"data.jsonl": as_lines(items)} for name, items in ITEMS.items()},
    "semeval": {"data.txt": "".join(semeval(i, *row) for i, row in enumerate(rows("Other"), 1))},
    "table": {"data.csv": as_table(TABLE)},
    "brat": {
        f"{i}.{suffix}": content
        for i, s in enumerate(SENTENCES)
        for suffix, content in (("txt", s.text), ("ann", brat(s)))
    },
}


def write_files(folder, files):
    """RETURNS: The file if there is one, else the folder."""
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        if isinstance(content, list):
            content = as_lines(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name if len(files) == 1 else folder


class Converted:
    """Convert some files, given as {name: text, bytes or JSON objects}, and read the result."""

    def __init__(self, folder, files, **options):
        source = write_files(folder / "input", files)
        self.result = convert(source, folder / "out.jsonl", **{"lang": "xx", **options})
        self.docs = list(read_corpus(folder / "out.jsonl", NLP))
        self.triples = [triple for doc in self.docs for triple in triples(doc)]
        self.summary = "\n".join(self.result.tally.lines())


def pair_texts(doc):
    pairs = doc._.relation_pairs
    return None if pairs is None else [(head.text, tail.text) for head, tail in pairs]


def relshift(*args):
    return CliRunner().invoke(app, list(map(str, args)))
