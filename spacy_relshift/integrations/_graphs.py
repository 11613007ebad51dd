"""Texts to graphs for a store that knows a node by its id alone, and keeps an edge's first copy."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ..doc.facts import is_annotated
from ..doc.identity import is_linked
from ..doc.runs import check_runs
from ..errors import RelshiftError, located, warn
from ..output.facts import FactGraph, Mention, list_mentions, merge_facts
from ..output.nodes import fold_name, is_bare, split_form


class GraphMaker:
    """Makes a graph of each text. It remembers which entity each id was given to, since a store
    would merge two entities of one name."""

    def __init__(self, nlp: Language, *, min_score: float, max_evidence: int) -> None:
        if not isinstance(nlp, Language):
            raise RelshiftError(f"Expected a pipeline from spacy.load, not {type(nlp).__name__}.")
        self.nlp = nlp
        self.settings: dict[str, Any] = {"min_score": min_score, "max_evidence": max_evidence}
        # Refuse bad settings now, and not after the first texts have been read.
        merge_facts((), **self.settings)
        self._ids: dict[object, str] = {}
        self._owners: dict[str, object] = {}
        # The legal form that each name first had, and the names that a graph has parted by theirs.
        self._forms: dict[object, str] = {}
        self._parted: set[tuple[str, str]] = set()

    def __call__(self, texts: Sequence[str], doc_ids: Sequence[str]) -> list[FactGraph]:
        """The texts are merged first, so a fact has the same properties in each that states it."""
        for text, doc_id in zip(texts, doc_ids, strict=True):
            with located(f"Document {doc_id}"):
                check_runs(self.nlp, text)
        mentions: list[Mention] = []
        for source, doc in enumerate(self.nlp.pipe(texts)):
            doc.user_data["id"] = doc_ids[source]
            mentions += (mention._replace(source=source) for mention in list_mentions(doc))
            if len(doc) and not is_annotated(doc):
                warn("The pipeline set no relations. Does it have a relation extractor?")
        nodes, edges = merge_facts(mentions, **self.settings)
        uses = Counter((n["type"], fold_name(n["name"], n["type"])) for n in nodes.values())
        self._parted.update(name for name, count in uses.items() if count > 1)
        graphs = [FactGraph({}, []) for _ in texts]
        for *ends, edge in sorted(edges, key=lambda edge: edge[2]["sources"][0]):
            sources = edge.pop("sources")
            ids = [self._name(nodes[end], doc_ids[sources[0]]) for end in ends]
            for graph in (graphs[source] for source in sources):
                graph.nodes.update((i, nodes[end]) for i, end in zip(ids, ends, strict=True))
                graph.edges.append((ids[0], ids[1], edge))
        return graphs

    def _name(self, node: dict[str, Any], doc_id: str) -> str:
        """The first entity with a name gets it for its id. Later ones get more in brackets."""
        name, kind, kb_id = node["name"], node["type"], node["kb_id"]
        if is_linked(kb_id):
            entity, detail = kb_id, kb_id
        else:
            home = doc_id if is_bare(name, kind) else ""
            folded, form = split_form(name, kind)
            is_other = self._forms.setdefault((kind, folded), form) != form
            apart = form if is_other and (kind, folded) in self._parted else None
            entity, detail = (kind, folded, home, apart), f"{kind} {home}".strip()
        if entity not in self._ids:
            is_free = self._owners.setdefault(name, entity) == entity
            self._ids.setdefault(entity, name if is_free else f"{name} ({detail})")
        return self._ids[entity]


def to_label(name: str) -> str:
    """Stores refuse an empty label, and some write it into Cypher between backticks."""
    return name.replace("`", "").replace("\\", "") or "Entity"
