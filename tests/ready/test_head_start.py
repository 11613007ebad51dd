"""Training and distilling from the ready model's weights."""

import pytest
import spacy
import srsly
from spacy.language import Language
from spacy.training import Example

from spacy_relshift import RelshiftError
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.workflows.distil import distil
from spacy_relshift.workflows.train.command import train
from spacy_relshift.workflows.train.plan import make_plan
from tests.util import load_shipped, triples

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("nlp")]

# Neither the types' names nor the labels' say anything to the ready model.
ROWS = [
    ("Maria Lopez", "was born in", "Madrid", "T2", "r1"),
    ("Tom Baker", "was born in", "Leeds", "T2", "r1"),
    ("Anna Weber", "works for", "Siemens", "T3", "r2"),
    ("John Carter", "works for", "Boeing", "T3", "r2"),
]
NEW = ["Paul Martin was born in Lyon.", "Sara Kim works for Samsung."]
WANTED = [("Paul Martin", "r1", "Lyon"), ("Sara Kim", "r2", "Samsung")]


@Language.component("test_links_first_two")
def link_first_two(doc):
    doc._.relations = [(*doc.ents[:2], "used_for")]
    return doc


def read(nlp):
    return [triple for doc in nlp.pipe(NEW) for triple in triples(doc)]


def make_docs(facts=False):
    docs, blank = [], spacy.blank("en")
    for number, (head, verb, tail, kind, label) in enumerate(ROWS):
        doc = blank(f"{head} {verb} {tail}.")
        doc.user_data["id"] = str(number)
        ids = [f"{number}#{end}" * facts for end in "ab"]
        ends = doc.char_span(0, len(head), "T1", ids[0]), doc[-2:-1]
        doc.ents = [ends[0], doc.char_span(ends[1].start_char, ends[1].end_char, kind, ids[1])]
        if facts:
            doc._.facts = [(*ids, label)]
        else:
            doc._.relations = [(*doc.ents, label)]
        docs.append(doc)
    return docs


@pytest.mark.parametrize("name", ["accurate", pytest.param("documents", marks=pytest.mark.heavy)])
def test_each_type_and_label_starts_as_the_one_that_agrees(name):
    nlp = load_shipped(name)
    docs = make_docs(facts=name == "documents")
    nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in docs])
    assert [span.label_ for doc in nlp.pipe(NEW) for span in doc.ents] == ["T1", "T2", "T1", "T3"]
    assert read(nlp) == WANTED
    assert "KnowledgeNet" in [source["name"] for source in nlp.meta["sources"]]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.heavy
@pytest.mark.parametrize("entities, facts", [(None, False), ("gold", False), (None, True)])
def test_train_starts_there_and_says_so(tmp_path, entities, facts):
    write_corpus(make_docs(facts), data := tmp_path / "data.spacy")
    said = []
    result = train(data, tmp_path / "model", entities=entities, steps=2, say=said.append)
    assert any("the ready model's weights" in line for line in said)
    assert result.scores["rel_micro_f"] == 1
    assert result.scores["entities"] == (entities or "predicted")
    if not entities:
        assert read(spacy.load(tmp_path / "model")) == WANTED


@pytest.mark.heavy
def test_text_far_from_news_starts_from_the_encoder_alone():
    doc = spacy.blank("en")("We use beam search to improve machine translation.")
    doc.ents = [doc.char_span(7, 18, "Method"), doc.char_span(30, 49, "Task")]
    doc._.relations = [(*doc.ents, "used_for")]
    model, reason, *_ = make_plan([doc], "accurate").describe()
    assert "encoder.cfg" in model and "knows only 0%" in reason


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:There may be too little")
def test_a_student_needs_little_text(tmp_path, nlp):
    heads, tails = [row[0] for row in ROWS], [" ".join(row[1:3]) for row in ROWS]
    (texts := tmp_path / "texts.txt").write_text(
        "".join(f"{a} {b}.\n" for a in heads for b in tails)
    )
    with pytest.raises(RelshiftError, match="too little text"):
        distil(nlp, texts, tmp_path / "fast", preset="fast")
    distil(nlp, texts, tmp_path / "student", steps=2)
    found = read(spacy.load(tmp_path / "student"))
    assert found == [("Paul Martin", "born_in", "Lyon"), ("Sara Kim", "works_for", "Samsung")]


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:There may be too little")
def test_a_student_far_from_news_needs_as_much_text_as_any(tmp_path, nlp):
    record = {
        "text": "We use beam search to improve machine translation.",
        "entities": [{"start": 7, "end": 18, "label": "X"}, {"start": 30, "end": 49, "label": "Y"}],
    }
    records = ({**record, "text": f"{record['text']} See table {n}."} for n in range(20))
    srsly.write_jsonl(texts := tmp_path / "texts.jsonl", records)
    teacher = spacy.blank("en")
    teacher.add_pipe("test_links_first_two")
    with pytest.raises(RelshiftError, match=r"too little text.* needs about 20,000 words"):
        distil(teacher, texts, tmp_path / "student")


@pytest.mark.heavy
def test_heads_of_another_width_are_refused():
    nlp = load_shipped("accurate", **{"components.relation_extractor.model.hidden_width": 64})
    with pytest.raises(RelshiftError, match="hidden_width"):
        nlp.initialize(lambda: [Example(nlp.make_doc(doc.text), doc) for doc in make_docs()])
