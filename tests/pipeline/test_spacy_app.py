"""A pipeline among spaCy's own components, and those of an app."""

from collections import Counter, namedtuple

import pytest
import spacy
from spacy.language import Language
from spacy.pipeline.functions import merge_entities
from spacy.tokens import Doc, SpanGroup

from spacy_relshift import build_graph, render, to_rows
from spacy_relshift.assembly.finders import add_layout
from spacy_relshift.coref.resolver import RESOLVER
from spacy_relshift.layout.components import RESTORE

PLAIN = "Ben Okri works for Norden Steel. He was born in New Delhi."
MARKED = "# Staff\n\n**Ben Okri** works for Norden\nSteel.[1] He was born in _New Delhi_."
FACTS = [("Ben Okri", "works_for", "Norden Steel"), ("Ben Okri", "born_in", "New Delhi")]
PLACES = [{"before": "relation_extractor"}, {"before": RESTORE}, {"last": True}]
Found = namedtuple("Found", "span score")


@pytest.fixture
def nlp(text_model_path):
    config = {"components": {"relation_extractor": {"grouping": RESOLVER}}}
    nlp = spacy.load(text_model_path, config=config)
    add_layout(nlp)
    return nlp


def facts(doc):
    return [(rel.head_name, rel.label, rel.tail_name) for rel in doc._.relations]


def add_function(nlp, function, **place):
    Language.component(name := f"test_app_{function.__name__}", func=function)
    nlp.add_pipe(name, **place)


@pytest.mark.parametrize("text", [PLAIN, MARKED])
@pytest.mark.parametrize("place", PLACES)
def test_merged_entities_keep_their_relations_and_names(nlp, text, place):
    nlp.add_pipe("merge_entities", **place)
    doc = nlp(text)
    copy = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert doc.text == text and [len(span) for span in doc.ents] == [1, 1, 1]
    assert facts(doc) == facts(nlp(doc)) == FACTS
    assert [(row["head_name"], row["label"], row["tail_name"]) for row in to_rows([copy])] == FACTS
    assert len(build_graph([nlp(text)]).edges) == 2 and "Delhi" in render(nlp(text)[1:])
    assert [span[-1].text for span in doc.spans["arguments"]][2:] == ["He", "New Delhi"]


def test_tokens_may_be_merged_in_a_doc_that_was_saved(nlp):
    doc = Doc(nlp.vocab).from_bytes(nlp(MARKED).to_bytes())
    assert facts(merge_entities(doc)) == FACTS


def test_merged_noun_chunks_reach_the_users_doc(en_core_web_sm):
    nlp = spacy.load(en_core_web_sm)
    nlp.add_pipe("merge_noun_chunks")
    add_layout(nlp)
    doc = nlp("The old\nbank hired **a young clerk**.[1]")
    words = [(token.text, token.dep_, token.head.text) for token in doc if token.pos_ == "NOUN"]
    assert words == [("The old\nbank", "nsubj", "hired"), ("a young clerk", "dobj", "hired")]


def test_split_tokens_shift_no_lemma(nlp):
    def lemmatize(doc):
        for token in doc:
            token.lemma_ = token.lower_
        return doc

    nlp.add_pipe("token_splitter", config={"min_length": 12, "split_length": 8}, before=RESTORE)
    add_function(nlp, lemmatize, before=RESTORE)
    doc = nlp(f"**Unquestionably** so.\n\n{MARKED}")
    words = [token for token in doc if token.is_alpha]
    assert [token.text for token in words[:3]] == ["Unquesti", "onably", "so"]
    assert [token.lemma_ for token in words] == [token.lower_ for token in words]
    assert facts(doc) == FACTS


def test_hooks_go_both_ways_and_a_cleaned_tensor_is_no_harm(nlp):
    def hook(doc):
        doc.sentiment = doc.similarity(doc)
        doc.user_span_hooks["similarity"] = doc.user_token_hooks["similarity"] = lambda a, b: 0.5
        return doc

    add_function(nlp, hook, before=RESTORE)
    nlp.add_pipe("doc_cleaner", before=RESTORE)
    doc = nlp.make_doc(MARKED)
    doc.user_hooks["similarity"] = lambda a, b: 0.25
    assert nlp(doc).sentiment == 0.25 and doc.tensor is None
    assert doc[:2].similarity(doc) == doc[0].similarity(doc) == 0.5


@pytest.mark.parametrize("merges", [False, True])
def test_what_an_extension_holds_points_into_the_users_doc(nlp, merges):
    def note(doc):
        firm = doc.ents[1]
        doc.user_data["given"].append(firm)
        doc.user_data["._.", "firm", doc.ents[0].start_char, doc.ents[0].end_char] = firm
        doc.user_data["nested"] = {"a": [Found(firm, 1), doc[0], doc[1]], "b": Counter([firm] * 2)}
        doc.user_data["whole"] = doc, SpanGroup(doc, spans=[firm]), doc._.relations[0]
        return doc

    add_function(nlp, note, before=RESTORE)
    if merges:
        nlp.add_pipe("merge_entities", before=RESTORE)
    doc = nlp.make_doc(MARKED)
    doc.user_data.update(given=[], plain=(plain := [1, {"a": 2}]))
    data, (ben, firm, _) = nlp(doc).user_data, doc.ents
    assert data["given"] == [firm] == [data["._.", "firm", ben.start_char, ben.end_char]]
    assert data["nested"] == {"a": [Found(firm, 1), doc[1], None], "b": {firm: 2}}
    whole, group, relation = data["whole"]
    assert whole is doc and list(group) == [firm] == [relation.tail]
    assert data["given"][0].doc is relation.tail.doc is doc and data["plain"] is plain
