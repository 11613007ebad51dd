"""The `graph` command: relation mentions to a file of facts."""

import warnings
from pathlib import Path
from typing import Any

import spacy

from ..corpus.io import read_corpus
from ..corpus.sources import MAX_RECORD_CHARS, check_not_input
from ..errors import RelshiftError, RelshiftWarning
from ..output.facts import FactGraph, merge_facts
from ..output.graph import choose_graph_writer
from ..progress import progress


def export_graph(data: Path, output: Path, **settings: Any) -> FactGraph:
    """Merge the relations in a corpus into facts, and save them.

    data (Path): A .spacy or native .jsonl corpus, or a folder of them.
    output (Path): A .graphml, .csv or .tsv file, or a folder for Neo4j's import files.
    settings (Any): As for `build_graph`.
    RETURNS (FactGraph): What was saved.
    """
    write = choose_graph_writer(output)
    check_not_input(output, data)
    nlp = spacy.blank("xx")
    # The limit protects trained components, and none is run.
    nlp.max_length = MAX_RECORD_CHARS
    with warnings.catch_warnings():
        # Facts are made of characters, so it is no matter where this tokenizer would have split.
        warnings.filterwarnings("ignore", "Repaired", RelshiftWarning)
        facts = merge_facts(progress(read_corpus(data, nlp), "Merging"), **settings)
    if not facts.edges:
        raise RelshiftError(
            f"{data} has no relations, or none that passes --min-score and --min-count. "
            "`relshift extract` finds the relations in a text."
        )
    write(facts, output)
    return facts
