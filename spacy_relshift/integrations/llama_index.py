"""A pipeline in place of LlamaIndex's `SimpleLLMPathExtractor` and its kin."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ..errors import import_extra
from ..output.tables import NAME_SEPARATOR
from ._graphs import GraphMaker, to_label

_schema = import_extra("llama_index.core.schema", "llama-index")
_graphs = import_extra("llama_index.core.graph_stores.types", "llama-index")
_TransformComponent: Any = _schema.TransformComponent


class RelshiftPathExtractor(_TransformComponent):
    """One of the `kg_extractors` of a `PropertyGraphIndex`.

    nlp (Language): A pipeline that finds entities and relations.
    min_score (float): Leave out mentions that score less.
    max_evidence (int): How many sentences to keep for each fact.
    """

    _make_graphs: GraphMaker

    def __init__(self, nlp: Language, *, min_score: float = 0.0, max_evidence: int = 3) -> None:
        super().__init__()
        self._make_graphs = GraphMaker(nlp, min_score=min_score, max_evidence=max_evidence)

    @classmethod
    def class_name(cls) -> str:
        return "RelshiftPathExtractor"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """An `IngestionPipeline` makes its cache's key of this."""
        # The vocabulary grows with each text.
        pipeline = hashlib.sha256(self._make_graphs.nlp.to_bytes(exclude=["vocab"])).hexdigest()
        return {**super().to_dict(**kwargs), **self._make_graphs.settings, "pipeline": pipeline}

    def __call__(self, nodes: Sequence[Any], **kwargs: Any) -> Sequence[Any]:
        """Add entities and relations to the metadata of chunks, after any that are there."""
        texts = [node.get_content(metadata_mode=_schema.MetadataMode.NONE) for node in nodes]
        graphs = self._make_graphs(texts, [node.ref_doc_id or node.node_id for node in nodes])
        for node, graph in zip(nodes, graphs, strict=True):
            entities = {name: _to_entity(name, found) for name, found in graph.nodes.items()}
            relations = [
                _graphs.Relation(
                    label=to_label(edge["label"]),
                    source_id=entities[head].id,
                    target_id=entities[tail].id,
                    properties={key: value for key, value in edge.items() if key != "label"},
                )
                for head, tail, edge in graph.edges
            ]
            added = {_graphs.KG_NODES_KEY: entities.values(), _graphs.KG_RELATIONS_KEY: relations}
            for key, items in added.items():
                node.metadata[key] = [*node.metadata.get(key, ()), *items]
        return nodes

    async def acall(self, nodes: Sequence[Any], **kwargs: Any) -> Sequence[Any]:
        return await asyncio.to_thread(self, nodes)


def _to_entity(name: str, node: dict[str, Any]) -> Any:
    # These become the metadata of a vector store, and many of those take no lists.
    properties = {"aliases": NAME_SEPARATOR.join(node["aliases"]), "kb_id": node["kb_id"]}
    properties = {key: value for key, value in properties.items() if value}
    return _graphs.EntityNode(name=name, label=to_label(node["type"]), properties=properties)
