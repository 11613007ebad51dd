import json

import numpy
import pytest
import spacy
from spacy.tokens import Span

from spacy_relshift import RelshiftError, RelshiftWarning, discover
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.discovery import cooccurrence, representations
from tests.discovery.discovery_util import four_relations, read_lines, run
from tests.models.encoder_util import save_tiny_transformer
from tests.util import make_doc, make_docs

NO_MODEL = ["words", "term-document", "cooccurrence", "svd", "lda-kl", "lda-sym", "lda-js"]


@pytest.fixture
def docs(blank):
    return four_relations(blank.vocab)


def b3(result):
    return result.scores["clusters"]["b3_f"]


def sizes(result):
    return [cluster.size for cluster in result.clusters]


@pytest.mark.parametrize("representation", NO_MODEL)
def test_relations_are_found_that_the_types_do_not_give(docs, representation):
    result = discover(docs, representation=representation, seed=3)
    assert b3(result) == pytest.approx(1) == result.scores["clusters"]["hierarchical_f"]
    assert result.scores["entity_types"]["b3_f"] == pytest.approx(2 / 3)
    assert {c.words[0] for c in result.clusters} == {"born", "died", "works", "hired"}
    assert "silhouette" in result.notes[0]
    assert discover(docs, representation=representation, seed=3).records == result.records


def test_recurring_names_do_not_split_the_clusters(blank):
    verbs = ["married", "sued", "works for"]
    templates = [(f"PER {verb} PER .", [(0, 1, verb)]) for verb in verbs]
    assert b3(discover(make_docs(blank.vocab, 300, templates=templates))) == pytest.approx(1)


def test_clusters_that_only_repeat_the_types_are_pointed_out(docs):
    assert "follow the entity types" in discover(docs, clusters=2).notes[0]
    assert discover(docs, clusters=4).notes == []


def test_by_types(docs):
    result = discover(docs, by_types=True, clusters=2)
    assert sizes(result) == [10] * 4 and b3(result) == pytest.approx(1)
    assert sizes(discover(docs, clusters=1, entity_types=["per", "ORG"])) == [20]


def test_only_the_given_pairs_are_clustered(docs):
    for index, doc in enumerate(docs):
        doc._.relation_pairs = [doc.ents[::-1]] if index % 2 else []
    records = discover(docs, clusters=2).records
    assert [(r["doc"], r["head"]["text"]) for r in records] == [
        (index, docs[index].ents[1].text) for index in range(1, 40, 2)
    ]


def test_static_vectors_join_synonyms(blank):
    for word, vector in {"wed": [1, 0], "married": [1, 0.1], "sued": [0, 1]}.items():
        blank.vocab.set_vector(word, numpy.array(vector, dtype="float32"))
    labels = {"wed": "spouse", "married": "spouse", "sued": "sued"}
    templates = [(f"PER {verb} PER", [(0, 1, label)]) for verb, label in labels.items()]
    docs = make_docs(spacy.blank("en").vocab, 30, templates=templates)
    result = discover(docs, clusters=2, representation="vectors", encoder=blank)
    assert b3(result) == pytest.approx(1)


def test_a_trained_extractor_joins_paraphrases(blank, model_path):
    docs = make_docs(blank.vocab)
    before = [doc.to_bytes() for doc in docs]
    options = {"representation": "extractor", "encoder": model_path, "related_only": True}
    assert b3(discover(docs, clusters=2, **options)) == pytest.approx(1)
    assert [doc.to_bytes() for doc in docs] == before


def test_a_transformer_is_read_at_the_mask_even_after_a_long_sentence(blank, tmp_path):
    pytest.importorskip("transformers")
    import torch

    from spacy_relshift.discovery import masked
    from spacy_relshift.discovery.contexts import Contexts

    encoder = save_tiny_transformer(tmp_path / "bert")
    docs = [make_doc(blank.vocab, f"Ada {'born ' * n}Oslo") for n in (1, 900, 1)]
    contexts = Contexts([(doc[:1], doc[-1:]) for doc in docs])
    tokenizer, model = masked._load(str(encoder))
    prompts = [masked._make_prompt(contexts, i, "[MASK]") for i in range(2)]
    assert prompts[0].text == "Ada born Oslo Ada [MASK] Oslo."
    for prompt, vector in zip(prompts, masked._encode(tokenizer, model, prompts)[0], strict=True):
        limit = min(masked.MAX_PIECES, tokenizer.model_max_length)
        inputs = tokenizer(prompt.text, truncation=True, max_length=limit, return_tensors="pt")
        with torch.no_grad():
            states = model(**inputs).last_hidden_state
        (expected,) = states[inputs["input_ids"] == tokenizer.mask_token_id]
        assert vector == pytest.approx(expected.numpy(), abs=0.05)

    for doc in docs:
        doc.set_ents([Span(doc, 0, 1, "PER"), Span(doc, len(doc) - 1, len(doc), "LOC")])
        doc._.relation_pairs = [doc.ents]
    result = discover(docs, clusters=2, representation="transformer", encoder=encoder)
    assert [record["cluster"] for record in result.records] == [0, 1, 0]


def test_a_registered_representation_gets_its_settings(docs):
    @representations.register("test-gap")
    def gap(contexts, *, limit: int = 0):
        return [[abs(tail.start - head.end) > limit, 0.5] for head, tail in contexts.pairs]

    result = discover(docs[:3], clusters=2, representation="test-gap", settings={"limit": "2"})
    assert [r["cluster"] for r in result.records if not r["reversed"]] == [1, 0, 0]


@pytest.mark.parametrize("representation", NO_MODEL)
@pytest.mark.parametrize("words", ["Ada Oslo", "Ada Oslo , of", "Ada Oslo saw"])
def test_empty_or_identical_contexts_make_one_cluster(blank, representation, words):
    last = len(words.split()) - 1
    docs = [make_doc(blank.vocab, words, [(0, 1, "A"), (last, last + 1, "B")]) for _ in range(5)]
    with pytest.warns(RelshiftWarning, match="empty or identical"):
        assert sizes(discover(docs, clusters=3, representation=representation)) == [5]
    assert sizes(discover(docs[:1], representation=representation)) == [1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 41}, "40 pair.* can't make 41 clusters"),
        ({"clusters": 0}, "from 1 to"),
        ({"seed": -1}, "`seed`"),
        ({"criterion": "i3"}, "i2, i1, average"),
        ({"representation": "lda"}, "Did you mean 'lda-"),
        ({"representation": "vectors"}, "needs word vectors"),
        ({"representation": "extractor"}, "trained relation_extractor"),
        ({"encoder": "en_core_web_lg"}, "has no encoder"),
        ({"background": []}, "no use for `background`"),
        ({"settings": {"dimension": 3}}, "Did you mean 'dimensions'"),
        ({"settings": {"dimensions": "1e9"}}, "whole number from 1 to 1000"),
        ({"entity_types": ["GPE"]}, "no entity is 'GPE'"),
        ({"entity_types": ["LOC", "ORG"]}, "no two entities of those types"),
    ],
)
def test_bad_options_leave_nothing_behind(docs, tmp_path, options, message):
    with pytest.raises(RelshiftError, match=message):
        discover(docs, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_unreduced_rows_have_a_limit(docs, monkeypatch):
    monkeypatch.setattr(cooccurrence, "MAX_CELLS", 100)
    with pytest.raises(RelshiftError, match="or use svd"):
        discover(docs, representation="cooccurrence")


def test_no_pairs(blank):
    with pytest.raises(RelshiftError, match="holds no Docs"):
        discover([])
    with pytest.raises(RelshiftError, match="`entities_from="):
        discover([blank("No entities here."), blank("")])


def test_the_command_writes_a_line_for_each_candidate(blank, docs, tmp_path):
    docs = [blank("Nothing here."), *docs]
    write_corpus(docs, tmp_path / "data.spacy")
    printed = run("discover", tmp_path / "data.spacy", tmp_path / "out", "--clusters", 4)
    assert "Entity types only" in printed and "40 pair(s) in 4 cluster(s)" in printed
    lines = read_lines(tmp_path / "out" / "clusters.jsonl")
    found = {(x["doc"], x["head"]["start"], x["tail"]["start"]): x["cluster"] for x in lines}
    assert len(lines) == 80 and found == {
        (index, head.start_char, tail.start_char): (index - 1) % 4
        for index, doc in enumerate(docs[1:], 1)
        for head, tail in (doc.ents, doc.ents[::-1])
    }
    summary = json.loads((tmp_path / "out" / "discovery.json").read_text())
    assert summary["scores"]["clusters"]["ari"] == 1


def test_plain_text_needs_a_pipeline_for_its_entities(docs, text_model_path, tmp_path):
    texts, out = tmp_path / "texts.txt", tmp_path / "out"
    texts.write_text("\n".join(doc.text for doc in docs))
    assert "--entities-from" in run("discover", texts, out, code=1)
    printed = run("discover", texts, out, "--entities-from", text_model_path)
    assert "40 pair(s) in 4 cluster(s)" in printed and "Scores" not in printed


def test_names_that_were_filled_in_are_not_overwritten(docs, tmp_path):
    discover(docs, tmp_path, clusters=1)
    (tmp_path / "names.csv").write_text("cluster,name\n0,born_in\n")
    with pytest.raises(RelshiftError, match="your edits to names"):
        discover(docs, tmp_path)
    assert "born_in" in (tmp_path / "names.csv").read_text()


def test_lists_and_far_pairs_are_set_aside_and_the_rest_is_ranked(blank):
    roll = ("Present were " + " , ".join(["PER"] * 12) + " and PER .", [])
    docs = [*make_docs(blank.vocab, 150), *make_docs(blank.vocab, 1, templates=[roll])]
    result = discover(docs, clusters=7)
    *clusters, aside = result.clusters
    assert len(clusters) == 6 and aside.set_aside and not aside.worth_naming
    assert {r["cluster"] for r in result.records if r["doc"] == 150} == {aside.number}
    assert all(cluster.worth_naming and cluster.n_sentences >= 20 for cluster in clusters)
    assert not any(c.set_aside for c in discover(docs, clusters=7, all_pairs=True).clusters)
