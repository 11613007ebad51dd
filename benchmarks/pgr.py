"""The PGR corpus: distant gene–phenotype labels to train on, and an expert's to test on."""

import csv
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.files import atomic_output


def convert_pgr(source: Path, folder: Path) -> None:
    """Write the three splits. A tenth of the training abstracts is the dev set."""
    tables = {}
    for name in ("original_dataset_70", "expert"):
        with (source / f"{name}.tsv").open(encoding="utf8", newline="") as file:
            tables[name] = list(csv.reader(file, delimiter="\t"))[1:]
    # The verdict on the distant label is correct, incorrect or one of several kinds of unsure.
    test = [
        (row, (row[10] == "1") == (row[11].strip().upper() == "C"))
        for row in tables["expert"]
        if row[11].strip().upper() in ("C", "I")
    ]
    parts: dict[str, list] = {"train": [], "dev": [], "test": test}
    abstracts = {row[0] for row, _ in test}
    for row in tables["original_dataset_70"]:
        if row[0] not in abstracts:
            part = "train" if zlib.crc32(row[0].encode()) % 10 else "dev"
            parts[part].append((row, row[10] == "True"))
    with atomic_output(folder, marker="test.spacy") as staged:
        for part, rows in parts.items():
            write_corpus(_make_docs(rows), staged / f"{part}.spacy")


def _make_docs(rows: Iterable[tuple[list[str], bool]]) -> Iterator[Doc]:
    """One Doc for each sentence, with just its rows' pairs annotated."""
    nlp = spacy.blank("en")
    sentences: dict[tuple[str, str], list] = {}
    for row, related in rows:
        sentences.setdefault((row[0], row[1]), []).append(([int(x) for x in row[6:10]], related))
    for (_, text), pairs in sentences.items():
        # Cutting at every offset keeps a name such as "YAP" in "YAP/TAZ" a token of its own.
        cuts = sorted({0, len(text), *(offset for offsets, _ in pairs for offset in offsets)})
        pieces = [nlp(text[start:end]) for start, end in pairwise(cuts)]
        doc = Doc.from_docs(pieces, ensure_whitespace=False)
        links = [
            (
                doc.char_span(*offsets[:2], "GENE", alignment_mode="expand"),
                doc.char_span(*offsets[2:], "PHENOTYPE", alignment_mode="expand"),
                related,
            )
            for offsets, related in pairs
        ]
        doc.spans["arguments"] = list({span: None for link in links for span in link[:2]})
        doc._.relation_pairs = [link[:2] for link in links]
        doc._.relations = [(head, tail, "related") for head, tail, related in links if related]
        yield doc
