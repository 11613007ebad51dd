import shlex
from pathlib import Path

import typer

from ..output.html import PAGE_SUFFIXES
from ._app import app, print_table
from ._corpus import ENCODING

_TOOLS = {
    **dict.fromkeys(PAGE_SUFFIXES, "a browser"),
    ".json": "Python, with networkx.node_link_graph",
    ".graphml": "Gephi or Cytoscape",
}


@app.command("graph")
def graph_cli(
    data: Path = typer.Argument(
        ..., help="A .spacy or .jsonl corpus, a table from extract or graph, or a folder of them."
    ),
    output: Path = typer.Argument(
        ..., help="A .html page, .json, .graphml, a .csv or .tsv table, or a folder for Neo4j."
    ),
    min_score: float = typer.Option(0.0, min=0, max=1, help="Leave out mentions that score less."),
    min_count: int = typer.Option(1, min=1, help="Leave out facts with fewer mentions."),
    max_evidence: int | None = typer.Option(
        None, min=0, help="Sentences to keep for each fact: 3, or all that a table of facts has."
    ),
    symmetric: list[str] = typer.Option(
        [], metavar="LABEL", help="A label whose two directions are one fact. Repeat for more."
    ),
    names: Path | None = typer.Option(
        None, metavar="TABLE", help="Names and their ids, to join entities or to part them."
    ),
    encoding: str = ENCODING,
) -> None:
    """Merge relation mentions into a graph of facts."""
    from ..workflows.graph import export_graph

    limit = {} if max_evidence is None else {"max_evidence": max_evidence}
    nodes, edges = export_graph(
        data,
        output,
        names=names,
        encoding=encoding,
        min_score=min_score,
        min_count=min_count,
        symmetric_labels=symmetric,
        **limit,
    )
    rows = [
        [nodes[head]["name"], e["label"], nodes[tail]["name"], e["count"], f"{e['confidence']:.3f}"]
        for head, tail, e in edges[:10]
    ]
    print_table(["Head", "Label", "Tail", "Mentions", "Confidence"], rows, left=3)
    mentions = sum(edge["count"] for _, _, edge in edges)
    typer.echo(
        f"Saved {len(edges):,} facts about {len(nodes):,} entities, from {mentions:,} mentions, "
        f"to {output}"
    )
    if output.is_dir():
        flags = shlex.join(f"--{name}={output / name}.csv" for name in ("nodes", "relationships"))
        typer.echo(f"\nNext, load it into Neo4j:\n  neo4j-admin database import full {flags}")
    else:
        typer.echo(f"\nNext, open it in {_TOOLS.get(output.suffix.lower(), 'a spreadsheet')}.")
