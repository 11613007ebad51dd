"""A pipeline in place of LangChain's `LLMGraphTransformer`."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ..errors import import_extra
from ..output.facts import FactGraph
from ._graphs import GraphMaker, to_label

_graphs = import_extra("langchain_neo4j.graphs.graph_document", "langchain")


class RelshiftGraphTransformer:
    """Turns LangChain's Documents into GraphDocuments. `config` is taken, as `LLMGraphTransformer`
    takes it, and has no effect.

    nlp (Language): A pipeline that finds entities and relations.
    min_score (float): Leave out mentions that score less.
    max_evidence (int): How many sentences to keep for each fact.
    """

    def __init__(self, nlp: Language, *, min_score: float = 0.0, max_evidence: int = 3) -> None:
        self._make_graphs = GraphMaker(nlp, min_score=min_score, max_evidence=max_evidence)

    def convert_to_graph_documents(self, documents: Sequence[Any], config: Any = None) -> list[Any]:
        """RETURNS (list[GraphDocument]): One for each Document, in order."""
        documents = list(map(_to_source, documents))
        graphs = self._make_graphs([d.page_content for d in documents], [*map(_get_id, documents)])
        return list(map(_to_graph_document, graphs, documents))

    async def aconvert_to_graph_documents(
        self, documents: Sequence[Any], config: Any = None
    ) -> list[Any]:
        return await asyncio.to_thread(self.convert_to_graph_documents, documents)

    def process_response(self, document: Any, config: Any = None) -> Any:
        return self.convert_to_graph_documents([document])[0]

    async def aprocess_response(self, document: Any, config: Any = None) -> Any:
        return await asyncio.to_thread(self.process_response, document)


def _to_source(document: Any) -> Any:
    """`Neo4jGraph` ignores `Document.id`, so a copy has it in its metadata."""
    if document.metadata.get("id") or not document.id:
        return document
    return document.model_copy(update={"metadata": {**document.metadata, "id": document.id}})


def _get_id(document: Any) -> str:
    """`Neo4jGraph` knows a source by the id in its metadata, or else by this digest."""
    digest = hashlib.md5(document.page_content.encode(), usedforsecurity=False).hexdigest()
    return str(document.metadata.get("id") or digest)


def _to_graph_document(graph: FactGraph, source: Any) -> Any:
    nodes = {
        node_id: _graphs.Node(
            id=node_id,
            type=to_label(node["type"]),
            properties={key: node[key] for key in ("name", "aliases", "kb_id") if node[key]},
        )
        for node_id, node in graph.nodes.items()
    }
    relationships = [
        _graphs.Relationship(
            source=nodes[head],
            target=nodes[tail],
            type=to_label(edge["label"]),
            properties={key: value for key, value in edge.items() if key != "label"},
        )
        for head, tail, edge in graph.edges
    ]
    return _graphs.GraphDocument(
        nodes=[*nodes.values()], relationships=relationships, source=source
    )
