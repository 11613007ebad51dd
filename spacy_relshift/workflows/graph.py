"""The `graph` command: relation mentions to a file of facts."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc

from ..corpus.io.corpora import CORPUS_SUFFIXES, read_corpus
from ..corpus.io.sources import MAX_RECORD_CHARS, content_suffix, list_files
from ..corpus.io.tables import TABLE_SUFFIXES, read_table
from ..doc.arguments import get_arguments
from ..errors import RelshiftError, RelshiftWarning, located
from ..files import check_not_input
from ..output.escaping import from_cell_text
from ..output.facts import End, Evidence, FactGraph, Mention, list_mentions, merge_facts
from ..output.graph import choose_graph_writer
from ..progress import progress

_COLUMNS = (
    *("id", "label", "score", "sentence"),
    *(end + part for end in ("head", "tail") for part in ("", "_type", "_kb_id")),
)


def export_graph(data: Path, output: Path, **settings: Any) -> FactGraph:
    """Merge the relations in a corpus into facts, and save them.

    data (Path): A .spacy or native .jsonl corpus, a folder of them, or a table from `extract`.
    output (Path): A .graphml, .csv or .tsv file, or a folder for Neo4j's import files.
    settings (Any): As for `build_graph`.
    RETURNS (FactGraph): What was saved.
    """
    write = choose_graph_writer(output)
    check_not_input(output, data, reads=CORPUS_SUFFIXES)
    with warnings.catch_warnings():
        # It is no matter where this tokenizer would have split. `_read_docs` has a better test.
        warnings.filterwarnings("ignore", "Repaired", RelshiftWarning)
        is_table = content_suffix(data) in TABLE_SUFFIXES
        mentions = _read_rows(data) if is_table else list_mentions(_read_docs(data))
        facts = merge_facts(progress(mentions, "Merging", unit="mentions"), **settings)
    if not facts.edges:
        raise RelshiftError(
            f"{data} has no relations, or none that passes `min_score` and `min_count`. "
            "`relshift extract` finds the relations in a text."
        )
    write(facts, output)
    return facts


def _read_rows(data: Path) -> Iterator[Mention]:
    """Read `extract`'s table, as a spreadsheet may have saved it again."""
    table = read_table(data, columns=_COLUMNS)
    for name in ("head", "label", "tail"):
        table.require([name])
    found = {name: table.find([name]) for name in _COLUMNS}
    for row in table.rows:
        cells = {
            k: "" if i is None else from_cell_text(row.cells[i]).strip() for k, i in found.items()
        }
        head, tail = (
            End(cells[end] or cells[f"{end}_kb_id"], cells[f"{end}_type"], cells[f"{end}_kb_id"])
            for end in ("head", "tail")
        )
        with located(table.where(row)):
            if not (head.name and tail.name and cells["label"]):
                raise RelshiftError(
                    "this row lacks a head, a label or a tail. Fill it in or delete it."
                )
            evidence = Evidence(_read_score(cells["score"]), cells["sentence"], cells["id"])
        yield Mention(head, tail, cells["label"], evidence)


def _read_score(cell: str) -> float:
    with suppress(ValueError):
        score = float(cell.replace(",", ".").removesuffix("%") or 1) / (100 if "%" in cell else 1)
        if 0 <= score <= 1:
            return score
    raise RelshiftError(f"the score must be a number from 0 to 1, not '{cell}'.")


def _read_docs(data: Path) -> Iterator[Doc]:
    nlp = spacy.blank("xx")
    # The limit protects trained components, and none is run.
    nlp.max_length = MAX_RECORD_CHARS
    n_cut, example = 0, ""
    for file in list_files(data, CORPUS_SUFFIXES):
        if file != data and file.name.endswith(".errors.jsonl"):
            continue
        for doc in read_corpus(file, nlp):
            for span in get_arguments(doc):
                if _is_within_word(doc, span.start) or _is_within_word(doc, span.end):
                    n_cut, example = n_cut + 1, example or f"{span.text!r} in {file}"
            yield doc
    if n_cut:
        warnings.warn(
            f"{n_cut:,} entities start or end inside a word, such as {example}. Offsets count "
            "characters from 0, and the end is exclusive.",
            RelshiftWarning,
            stacklevel=2,
        )


def _is_within_word(doc: Doc, boundary: int) -> bool:
    """Letters with a case are those of scripts that put spaces between their words."""
    if not 0 < boundary < len(doc):
        return False
    before, after = doc[boundary - 1].text_with_ws[-1], doc[boundary].text[0]
    return before.lower() != before.upper() and after.islower()
