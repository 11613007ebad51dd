"""Facts as a NetworkX graph, and as files that graph stores and spreadsheets load."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from importlib.metadata import distribution
from json.encoder import encode_basestring
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.tokens import Doc

from ..coref.linker import Name
from ..corpus.distant.names import read_names
from ..doc.identity import is_linked
from ..doc.names import fold_text
from ..errors import RelshiftError, import_extra
from ..files import atomic_output, atomic_outputs, check_folder, check_writable
from .escaping import xml_text
from .facts import FactGraph, list_mentions, merge_facts
from .html import PAGE_SUFFIXES, write_page
from .nodes import get_document
from .tables import open_table

if TYPE_CHECKING:
    from networkx import MultiDiGraph

NODES_FILE = "nodes.csv"
EDGES_FILE = "relationships.csv"

_EDGE_FIELDS = ("count", "confidence", "evidence", "doc_ids")
FACT_COLUMNS = (
    *("head", "label", "tail", "head_type", "tail_type", "head_id", "tail_id"),
    *(*_EDGE_FIELDS, "head_aliases", "tail_aliases"),
)
# Where the package gravis keeps the drawing library.
_VIS_NETWORK = "gravis/_internal/plotting/third_party/vis-network"


def build_graph(
    docs: Doc | Iterable[Doc],
    *,
    min_score: float = 0.0,
    min_count: int = 1,
    max_evidence: int = 3,
    symmetric_labels: Collection[str] = (),
    names: str | Path | Iterable[Name] | None = None,
) -> "MultiDiGraph":
    """Merge relation mentions into a graph of facts.

    docs (Doc | Iterable[Doc]): Docs with relations. They are read once, and not kept.
    min_score (float): Leave out mentions that score less.
    min_count (int): Leave out facts with fewer mentions.
    max_evidence (int): How many sentences to keep for each fact.
    symmetric_labels (Collection[str]): Labels whose two directions are one fact, besides those
        that the extractor declared.
    names (str | Path | Iterable | None): A table of names and ids, or (name, type, id) tuples.
        Names with one id are one node, and names with different ids are not.
    RETURNS (networkx.MultiDiGraph): Nodes have `name`, `type`, `kb_id` and `aliases`. Edges are
        keyed by label, and have `label`, `count`, `confidence`, `evidence` and `doc_ids`.
    """
    graph = import_extra("networkx", "analysis").MultiDiGraph()
    facts = merge_facts(
        list_mentions(docs),
        min_score=min_score,
        min_count=min_count,
        max_evidence=max_evidence,
        symmetric_labels=symmetric_labels,
        names=read_names(Path(names)) if isinstance(names, str | Path) else names or (),
    )
    graph.add_nodes_from(facts.nodes.items())
    graph.add_edges_from((head, tail, edge["label"], edge) for head, tail, edge in facts.edges)
    return graph


def choose_graph_writer(
    path: Path, names: Iterable[Name] = ()
) -> Callable[[FactGraph, Path], None]:
    """Find the writer for a path by its suffix, or refuse the path before the work is done.

    names (Iterable[Name]): A user's table of names, by which a page's search finds entities too.
    """
    suffix = path.suffix.lower()
    check_writable(path)
    if not suffix or path.is_dir():
        check_folder(path, EDGES_FILE)
        return _write_neo4j
    if suffix in (".csv", ".tsv"):
        return _write_triples
    if suffix in PAGE_SUFFIXES:
        return partial(_write_page, names=names)
    if suffix == ".json":
        return _write_node_link
    if suffix == ".graphml":
        import_extra("networkx", "analysis")
        return _write_graphml
    raise RelshiftError(
        f"Can't save a graph as {path}. Use .graphml, .json, .html for a page, .csv or .tsv for a "
        "table of triples, or a folder with no suffix for Neo4j's import files."
    )


def _list_nodes(facts: FactGraph, names: Iterable[Name]) -> Iterable[list[Any]]:
    """The page's entities, each with its other names and with what tells it from a namesake."""
    synonyms = defaultdict(list)
    for name, _, kb_id in names:
        synonyms[kb_id].append(name)
    uses = Counter(fold_text(node["name"]) for node in facts.nodes.values())
    for key, node in facts.nodes.items():
        name, kb_id = node["name"], node["kb_id"] if is_linked(node["kb_id"]) else ""
        known = set(map(fold_text, [name, *node["aliases"]]))
        others = [other for other in dict.fromkeys(synonyms[key]) if fold_text(other) not in known]
        note = get_document(key, node) or kb_id or node["type"] if uses[fold_text(name)] > 1 else ""
        yield [key, name, node["type"], kb_id, node["aliases"], others, note]


def _write_page(facts: FactGraph, path: Path, names: Iterable[Name]) -> None:
    library = Path(str(distribution("gravis").locate_file(_VIS_NETWORK)))
    numbers = {node: number for number, node in enumerate(facts.nodes)}
    write_page(
        path,
        "graph.html",
        title=path.stem,
        nodes=list(_list_nodes(facts, names)),
        edges=[
            [numbers[head], numbers[tail], edge["label"], *(_round(edge[k]) for k in _EDGE_FIELDS)]
            for head, tail, edge in facts.edges
        ],
        library=(library / "vis-network.min.def.js").read_text("utf8"),
        licence=(library / "ORIGINAL_LICENSE-MIT").read_text("utf8"),
    )


def _write_node_link(facts: FactGraph, path: Path) -> None:
    graph: dict[str, Any] = {"directed": True, "multigraph": True, "graph": {}}
    graph["nodes"] = [{"id": node, **attributes} for node, attributes in facts.nodes.items()]
    graph["edges"] = [
        {"source": head, "target": tail, "key": edge["label"], **edge}
        for head, tail, edge in facts.edges
    ]
    with atomic_output(path) as staged:
        staged.write_text(json.dumps(graph) + "\n", encoding="ascii")


def _round(value: Any) -> Any:
    return round(value, 6) if isinstance(value, float) else value


def _flatten(value: Any) -> Any:
    """Neither GraphML nor CSV has lists."""
    return _join(value) if isinstance(value, list) else _round(value)


def _join(texts: list[str]) -> str:
    # For a short list, this is several times as fast as encoding it whole.
    return f"[{', '.join(map(encode_basestring, texts))}]"


def _to_token(node: str) -> str:
    """GraphML's schema wants an id to be an NMTOKEN. Other characters become _x20_ and so on."""
    return re.sub(r"[^A-Za-z0-9._:-]|_(?=x[0-9A-F]+)", lambda m: f"_x{ord(m[0]):X}_", node)


def _write_graphml(facts: FactGraph, path: Path) -> None:
    def clean(attributes: dict[str, Any]) -> dict[str, Any]:
        flat = {key: _flatten(value) for key, value in attributes.items()}
        return {key: xml_text(v) if isinstance(v, str) else v for key, v in flat.items()}

    networkx = import_extra("networkx", "analysis")
    graph = networkx.MultiDiGraph()
    for node, attributes in facts.nodes.items():
        # Gephi and Cytoscape show the attribute called "label".
        graph.add_node(_to_token(node), **clean({"label": attributes["name"], **attributes}))
    for index, (head, tail, edge) in enumerate(facts.edges):
        # The key becomes the edge's id, which GraphML wants unique in the whole file.
        graph.add_edge(_to_token(head), _to_token(tail), f"e{index}", **clean(edge))
    with atomic_output(path) as staged:
        networkx.write_graphml(graph, staged)


def _write_triples(facts: FactGraph, path: Path) -> None:
    nodes = {key: (n["name"], n["type"], _join(n["aliases"])) for key, n in facts.nodes.items()}
    with atomic_output(path) as staged, open_table(staged, FACT_COLUMNS) as write_row:
        for head_id, tail_id, edge in facts.edges:
            head, head_type, head_aliases = nodes[head_id]
            tail, tail_type, tail_aliases = nodes[tail_id]
            row = [head, edge["label"], tail, head_type, tail_type, head_id, tail_id]
            row += edge["count"], round(edge["confidence"], 6)
            row += _join(edge["evidence"]), _join(edge["doc_ids"]), head_aliases, tail_aliases
            write_row(row)


def _write_neo4j(facts: FactGraph, path: Path) -> None:
    node_header = ["id:ID", "name", "type", "kb_id", ":LABEL", "aliases"]
    edge_header = [":START_ID", ":END_ID", ":TYPE", "count:int", "confidence:double"]
    # Each file is replaced by itself, so that whatever else is in the folder stays.
    with (
        atomic_outputs([path / NODES_FILE, path / EDGES_FILE]) as [nodes, edges],
        open_table(nodes, node_header) as write_node,
        open_table(edges, [*edge_header, "evidence", "doc_ids"]) as write_edge,
    ):
        for node, entity in facts.nodes.items():
            # Neo4j separates a node's labels with ";".
            labels = f"Entity;{entity['type'].replace(';', '_')}".rstrip(";")
            row = [node, entity["name"], entity["type"], entity["kb_id"], labels, entity["aliases"]]
            write_node(map(_flatten, row))
        for head, tail, edge in facts.edges:
            write_edge([head, tail, edge["label"], *(_flatten(edge[key]) for key in _EDGE_FIELDS)])
