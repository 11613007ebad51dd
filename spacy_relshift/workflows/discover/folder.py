"""The folder that `discover` writes and `name-clusters` reads."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import srsly
from spacy.tokens import Doc

from ...corpus.io.corpora import write_corpus
from ...corpus.io.jsonstream import read_json
from ...errors import RelshiftError
from ...files import atomic_output
from ...output.tables import open_table

if TYPE_CHECKING:
    from ...discovery.analysis import Discovery

FORMAT_VERSION = 1

SUMMARY = "discovery.json"
CLUSTERS = "clusters.jsonl"
DOCS = "docs.jsonl"
NAMES = "names.csv"
REPORT = "report.html"
NAMES_HEADER = ("cluster", "name", "direction", "size", "words", "types", "example")


def write_folder(
    folder: Path, discovery: "Discovery", docs: Sequence[Doc], method: Mapping[str, Any]
) -> None:
    """Save what was found. `method` holds the settings that found it."""
    from ...discovery.summary import as_text, rank_clusters
    from ...output.discovery_report import write_report

    with atomic_output(folder, marker=SUMMARY) as staged:
        staged.mkdir()
        with (staged / CLUSTERS).open("w", encoding="utf8") as file:
            file.writelines(json.dumps(r, ensure_ascii=False) + "\n" for r in discovery.records)
        write_corpus(docs, staged / DOCS)
        with open_table(staged / NAMES, NAMES_HEADER) as write_row:
            for cluster in rank_clusters(discovery.clusters):
                types = cluster.type_pairs[0][0].replace("→", "to")
                shown = [" ".join(cluster.words), types, as_text(cluster.examples[0])]
                write_row([cluster.number, "", "", cluster.size, *shown])
        line = ", ".join(f"{key} {value}" for key, value in method.items())
        write_report(discovery, staged / REPORT, method=f"Made with {line}.")
        summary = {
            "version": FORMAT_VERSION,
            "method": {k: v if isinstance(v, int | float) else str(v) for k, v in method.items()},
            "notes": discovery.notes,
            "sizes": [cluster.size for cluster in discovery.clusters],
            "set_aside": [cluster.number for cluster in discovery.clusters if cluster.set_aside],
            "scores": discovery.scores,
        }
        srsly.write_json(staged / SUMMARY, summary)


def read_summary(folder: Path) -> dict[str, Any]:
    """Read discovery.json, or say why this is not a folder that this release can use."""
    if not (folder / SUMMARY).is_file():
        raise RelshiftError(f"{folder} has no {SUMMARY}. Give a folder that `discover` wrote.")
    summary = next((item for _, item in read_json(folder / SUMMARY)), {})
    if summary.get("version") != FORMAT_VERSION:
        raise RelshiftError(
            f"{folder / SUMMARY} has the format {summary.get('version')}, and this release reads "
            f"format {FORMAT_VERSION}. Upgrade spacy-relshift, or run `discover` into a new folder."
        )
    return summary
