"""The extractors for LangChain and LlamaIndex, with those libraries and no network."""

import asyncio
import importlib
import pickle
import re
import socket
import sys

import pytest
import spacy

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.integrations._graphs import GraphMaker
from tests.util import ROOT, make_doc

TEXTS = [
    "Ben Okri was born in Oslo . Chen works for Acme .",
    "Nothing here .",
    "Oslo is the birthplace of Ben Okri . Chen works for Vexa .",
]
TRIPLES = [
    {("Ben Okri", "born_in", "Oslo"), ("Chen", "works_for", "Acme")},
    set(),
    {("Ben Okri", "born_in", "Oslo"), ("Chen (PER d2)", "works_for", "Vexa")},
]
BIRTH = {"Ben Okri was born in Oslo .", "Oslo is the birthplace of Ben Okri ."}


@pytest.fixture(autouse=True)
def _no_network(monkeypatch):
    for owner, name in ((socket.socket, "connect"), (socket, "getaddrinfo")):
        monkeypatch.setattr(owner, name, lambda *args, **_: pytest.fail(f"asked for {args}"))


@pytest.fixture
def nlp(text_model_path):
    return spacy.load(text_model_path)


@pytest.fixture
def langchain():
    pytest.importorskip("langchain_neo4j")
    from langchain_core.documents import Document

    from spacy_relshift.integrations.langchain import RelshiftGraphTransformer

    return RelshiftGraphTransformer, Document


def list_triples(graph):
    return {(edge.source.id, edge.type, edge.target.id) for edge in graph.relationships}


def test_firms_that_a_text_keeps_apart_keep_their_ids(blank):
    class Owning(type(blank)):
        def pipe(self, texts):
            for doc in (make_doc(self.vocab, t, [(0, 2, "ORG"), (3, 5, "ORG")]) for t in texts):
                doc._.relations = [(*doc.ents, "owns")]
                yield doc

    make = GraphMaker(Owning(), min_score=0, max_evidence=1)
    (first,) = make(["Norvale AG owns Norvale Ltd"], ["a"])
    (second,) = make(["Norvale Limited owns Kelp Inc"], ["b"])
    assert first.edges[0][:2] == ("Norvale AG", "Norvale Ltd")
    assert second.edges[0][:2] == ("Norvale Ltd", "Kelp Inc")


def test_a_run_that_would_stall_the_tokenizer_is_refused(blank):
    with pytest.raises(RelshiftError, match=r"Document b: the 30,000 characters from 4 on"):
        GraphMaker(blank, min_score=0, max_evidence=1)(["Ada", "Ada " + "*" * 30_000], ["a", "b"])


def test_langchain_gets_a_graph_for_each_document_and_whole_facts(nlp, langchain):
    make, document = langchain
    documents = [document(text, id=f"d{i}") for i, text in enumerate(TEXTS)]
    transformer = make(nlp)
    graphs = transformer.convert_to_graph_documents(documents)
    assert list(map(list_triples, graphs)) == TRIPLES
    assert [(g.source.page_content, g.source.metadata) for g in graphs] == [
        (text, {"id": f"d{i}"}) for i, text in enumerate(TEXTS)
    ]
    assert not documents[0].metadata
    first, last = ({e.type: e for e in graphs[i].relationships}["born_in"] for i in (0, 2))
    fact = first.properties
    assert fact == last.properties and first.source in graphs[0].nodes
    assert (fact["count"], set(fact["evidence"]), set(fact["doc_ids"])) == (2, BIRTH, {"d0", "d2"})
    assert 0.5 < fact["score"] < fact["confidence"] <= 1
    assert (first.source.type, first.source.properties) == ("PER", {"name": "Ben Okri"})
    assert asyncio.run(transformer.aconvert_to_graph_documents(documents)) == graphs
    singly = make(nlp)
    assert [list_triples(asyncio.run(singly.aprocess_response(d))) for d in documents] == TRIPLES
    assert not make(nlp, min_score=1).process_response(documents[0]).nodes


def test_one_name_with_two_types_is_two_nodes(nlp, langchain):
    make, document = langchain
    transformer, ends = make(nlp), []
    for kind in ("LOC", "ORG"):
        nlp.get_pipe("entity_ruler").clear()
        patterns = [{"label": "PER", "pattern": "Ben Okri"}, {"label": kind, "pattern": "Oslo"}]
        nlp.get_pipe("entity_ruler").add_patterns(patterns)
        verb = "was born in" if kind == "LOC" else "works for"
        (edge,) = transformer.process_response(document(f"Ben Okri {verb} Oslo .")).relationships
        ends.append((edge.source.id, edge.target.id, edge.target.properties["name"]))
    assert ends == [("Ben Okri", "Oslo", "Oslo"), ("Ben Okri", "Oslo (ORG)", "Oslo")]


def test_a_wrong_pipeline_or_setting_is_pointed_out(blank, langchain):
    make, document = langchain
    with pytest.warns(RelshiftWarning, match="relation extractor"):
        make(blank).process_response(document(TEXTS[0]))
    with pytest.raises(RelshiftError, match="not str"):
        make("model")
    with pytest.raises(RelshiftError, match="between 0 and 1"):
        make(blank, min_score=50)


@pytest.mark.parametrize("use_async", [True, False])
def test_a_property_graph_index_stores_saves_and_retrieves_the_facts(nlp, tmp_path, use_async):
    core = pytest.importorskip("llama_index.core")
    from llama_index.core.graph_stores import SimplePropertyGraphStore
    from llama_index.core.indices.property_graph import ImplicitPathExtractor
    from llama_index.core.llms import MockLLM

    from spacy_relshift.integrations.llama_index import RelshiftPathExtractor

    extractor = pickle.loads(pickle.dumps(RelshiftPathExtractor(nlp)))
    metadata = {"title": "Gus works for Acme ."}
    index = core.PropertyGraphIndex.from_documents(
        [core.Document(text=t, id_=f"d{i}", metadata=metadata) for i, t in enumerate(TEXTS)],
        kg_extractors=[ImplicitPathExtractor(), extractor],
        llm=MockLLM(),
        embed_model=core.MockEmbedding(embed_dim=4),
        use_async=use_async,
    )
    index.storage_context.persist(tmp_path)
    store = SimplePropertyGraphStore.from_persist_dir(str(tmp_path))
    found = {(a.id, r.label, b.id): (a, r) for a, r, b in store.graph.get_triplets()}
    assert {key for key in found if key[1] != "SOURCE"} == TRIPLES[0] | TRIPLES[2]
    assert len(found) == 6
    head, birth = found["Ben Okri", "born_in", "Oslo"]
    assert (head.label, set(birth.properties["evidence"])) == ("PER", BIRTH)
    hits = index.as_retriever(include_text=False, similarity_top_k=20).retrieve("Ben Okri")
    assert "Ben Okri -> born_in -> Oslo" in [hit.text for hit in hits]


def test_llama_indexs_cache_tells_settings_and_pipelines_apart(nlp, text_model_path):
    core = pytest.importorskip("llama_index.core")
    from llama_index.core.ingestion.pipeline import get_transformation_hash

    from spacy_relshift.integrations.llama_index import RelshiftPathExtractor

    def get_key(nlp, **settings):
        return get_transformation_hash([], RelshiftPathExtractor(nlp, **settings))

    first = get_key(nlp)
    RelshiftPathExtractor(nlp)([core.Document(text=f"Unseen words . {TEXTS[0]}")])
    assert get_key(nlp) == get_key(spacy.load(text_model_path)) == first
    keys = {first, get_key(nlp, min_score=0.9), get_key(nlp, max_evidence=1)}
    nlp.get_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Zed"}])
    assert len({*keys, get_key(nlp)}) == 4


@pytest.mark.parametrize(("number", "needs"), [(0, "langchain_neo4j"), (1, "llama_index.core")])
def test_the_docs_examples_run(text_model_path, monkeypatch, capsys, number, needs):
    pytest.importorskip(needs)
    monkeypatch.chdir(text_model_path.parent)
    page = (ROOT / "docs/integrations.md").read_text("utf8")
    code = re.findall(r"```python\n(.*?)```", page, re.S)[number]
    code = re.sub(r'(?m)^text = ".*"', f"text = {TEXTS[0]!r}", code)
    exec(code.replace("Ada Lovelace", "Ben Okri"), {})
    assert "Ben Okri born_in Oslo ['Ben Okri was born in Oslo .']" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("langchain", "langchain_neo4j.graphs.graph_document"),
        ("llama_index", "llama_index.core.schema"),
    ],
)
def test_a_missing_extra_is_one_line(monkeypatch, name, missing):
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.delitem(sys.modules, f"spacy_relshift.integrations.{name}", raising=False)
    with pytest.raises(RelshiftError, match=rf"^.*spacy-relshift\[{name.replace('_', '-')}\].$"):
        importlib.import_module(f"spacy_relshift.integrations.{name}")
