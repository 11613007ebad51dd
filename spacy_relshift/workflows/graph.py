"""The `graph` command: relation mentions to a file of facts."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import spacy
from spacy.tokens import Doc

from ..collector import pause_collector
from ..corpus.distant.names import read_names
from ..corpus.io.corpora import CORPUS_SUFFIXES, read_corpus
from ..corpus.io.sources import MAX_RECORD_CHARS, content_suffix, list_files
from ..corpus.io.tables import TABLE_SUFFIXES
from ..doc.arguments import get_arguments
from ..errors import RelshiftError, RelshiftWarning, warn
from ..files import check_not_input
from ..output.facts import FactGraph, Mention, list_mentions, merge_facts
from ..output.graph import choose_graph_writer
from ..progress import progress
from .edited_table import read_mentions
from .fact_table import is_fact_table, read_facts


def export_graph(
    data: Path, output: Path, *, names: Path | None = None, encoding: str = "utf-8", **settings: Any
) -> FactGraph:
    """Merge the relations in a corpus into facts, and save them.

    data (Path): A .spacy or native .jsonl corpus, a table from `extract` or from this function,
        or a folder of one of these kinds.
    output (Path): A .html, .json, .graphml, .csv or .tsv file, or a folder for Neo4j's files.
    names (Path | None): A table of names and ids.
    encoding (str): That of `names`, and of a text file in `data`.
    settings (Any): As for `build_graph`.
    RETURNS (FactGraph): What was saved.
    """
    known = read_names(names, encoding) if names else []
    write = choose_graph_writer(output, known)
    files = _list_inputs(data)
    are_tables = content_suffix(files[0]) in TABLE_SUFFIXES
    check_not_input(output, data, reads=CORPUS_SUFFIXES + TABLE_SUFFIXES * are_tables)
    if names is not None:
        check_not_input(output, names)
    with warnings.catch_warnings(), pause_collector() if are_tables else nullcontext():
        # It is no matter where this tokenizer would have split. `_read_docs` has a better test.
        warnings.filterwarnings("ignore", "Repaired", RelshiftWarning)
        mentions: Iterable[Mention]
        made_up: set[str] = set()
        if not are_tables:
            mentions = list_mentions(_read_docs(files, encoding))
        elif _hold_facts(files, encoding):
            mentions, made_up = read_facts(files, encoding)
            settings.setdefault("max_evidence", sys.maxsize)
        else:
            mentions = read_mentions(files, encoding)
        facts = merge_facts(progress(mentions, "Merging", unit="mentions"), names=known, **settings)
        if not facts.edges:
            raise RelshiftError(
                f"{data} has no relations between two entities, or none that passes `min_score` "
                "and `min_count`. `relshift extract` finds the relations in a text."
            )
        for node in made_up & facts.nodes.keys():
            facts.nodes[node]["kb_id"] = ""
        write(facts, output)
    return facts


def _list_inputs(data: Path) -> list[Path]:
    """Of a folder, give the corpora or, if it has none, the tables."""
    files = list_files(data, CORPUS_SUFFIXES + TABLE_SUFFIXES)
    # Excel keeps a file named "~$..." beside a workbook that is open.
    files = [f for f in files if not (f.name.endswith(".errors.jsonl") or f.name.startswith("~$"))]
    corpora = [file for file in files if content_suffix(file) in CORPUS_SUFFIXES]
    if not files:
        raise RelshiftError(f"{data} has no relations. `relshift extract` finds those of a text.")
    return corpora or files


def _hold_facts(tables: list[Path], encoding: str) -> bool:
    kinds = {is_fact_table(table, encoding): table for table in tables}
    if len(kinds) > 1:
        raise RelshiftError(
            f"{kinds[True]} is a table of facts, and {kinds[False]} is one of mentions, which it "
            "may count already. Move one kind out of the folder."
        )
    return True in kinds


def _read_docs(files: list[Path], encoding: str) -> Iterator[Doc]:
    nlp = spacy.blank("xx")
    # The limit protects trained components, and none is run.
    nlp.max_length = MAX_RECORD_CHARS
    n_cut, example = 0, ""
    for file in files:
        for doc in read_corpus(file, nlp, encoding=encoding):
            for span in get_arguments(doc):
                if _is_within_word(doc, span.start) or _is_within_word(doc, span.end):
                    n_cut, example = n_cut + 1, example or f"{span.text!r} in {file}"
            yield doc
    if n_cut:
        warn(
            f"{n_cut:,} entities start or end inside a word, such as {example}. Offsets count "
            "characters from 0, and the end is exclusive."
        )


def _is_within_word(doc: Doc, boundary: int) -> bool:
    """Letters with a case are those of scripts that put spaces between their words."""
    if not 0 < boundary < len(doc):
        return False
    before, after = doc[boundary - 1].text_with_ws[-1], doc[boundary].text[0]
    return before.lower() != before.upper() and after.islower()
