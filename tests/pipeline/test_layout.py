import pickle
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training.initialize import init_nlp

from spacy_relshift.assembly.finders import add_layout, drop_possessives, make_entity_finder
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.reader import create_corpus_reader
from spacy_relshift.doc import Fact, pair_offsets
from spacy_relshift.doc.endings import POSSESSIVES
from spacy_relshift.layout.components import RESTORE, clean_docs
from spacy_relshift.markup.text import clean_text
from spacy_relshift.pipeline.runners.pairs import Reading
from spacy_relshift.workflows.sample import sample
from spacy_relshift.workflows.train.command import train
from tests.util import ROOT, make_docs, score_table, small_batches
from tests.workflows.extract_util import read_jsonl, run_extract

PLAIN = "Ben Okri was born in Oslo. Dora works for Norden Steel."
FACTS = [("Ben Okri", "born_in", "Oslo"), ("Dora", "works_for", "Norden Steel")]
MARKED = "**Ben Okri** was born in Oslo.[1] [Dora](http://x.org) works for _Norden Steel_.[a]"
WRAPPED = "Ben Okri was\nborn in Oslo. Dora\nworks for Norden\nSteel.\n"
LAYOUTS = [
    MARKED,
    WRAPPED,
    "- Ben  Okri was born in Os-\r\n  lo\r\n- Dora works for Norden\xa0Steel",
    "<p><b>Ben Okri</b> was born in Oslo</p><p>Dora works for Norden Steel</p>",
    PLAIN.upper(),
    PLAIN.replace("Oslo", "\u200dOslo"),
]


@pytest.fixture(scope="module")
@small_batches()
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("layout")
    write_corpus(make_docs(spacy.blank("en").vocab, 120), folder / "data.spacy")
    train(folder / "data.spacy", folder / "model", preset="fast", steps=60)
    return folder / "model"


@pytest.fixture
def nlp(path):
    return spacy.load(path)


def facts(doc):
    names = [(clean_text(r.head), r.label, clean_text(r.tail)) for r in doc._.relations]
    return [(head.title(), label, tail.title()) for head, label, tail in names]


@pytest.mark.parametrize("text", LAYOUTS)
def test_a_layout_changes_no_score_and_the_doc_is_the_users(nlp, text):
    doc = nlp.make_doc(text)
    doc.user_data["id"] = 7
    assert nlp(doc) is doc and doc.text == text and doc.user_data["id"] == 7
    assert facts(doc) == FACTS and len(list(doc.sents)) == 2
    assert numpy.allclose(score_table([doc]), score_table([nlp(PLAIN)]), atol=1e-5)
    assert all(span.text[0].isalpha() and span.text[-1].isalpha() for span in doc.ents)
    once = doc.to_json(["relations"])
    assert nlp(doc).to_json(["relations"]) == once


def test_it_survives_pickling_processes_and_threads(nlp):
    with ThreadPoolExecutor(3) as pool:
        threaded = list(pool.map(nlp, LAYOUTS))
    for docs in (
        threaded,
        pickle.loads(pickle.dumps(nlp)).pipe(LAYOUTS),
        nlp.pipe(LAYOUTS, n_process=2),
    ):
        assert [(doc.text, facts(doc)) for doc in docs] == [(text, FACTS) for text in LAYOUTS]
    sourced = spacy.blank("en")
    for name in nlp.pipe_names:
        sourced.add_pipe(name, source=nlp)
    assert facts(sourced(MARKED)) == FACTS


def test_given_entities_pairs_groups_and_extensions_are_kept(nlp):
    doc = nlp.make_doc("# Notes\n\n**Gus**  works for Acme, not Vexa.[1] Chen left.")
    gus, acme, vexa = (Span(doc, *x) for x in [(3, 8, "PER"), (11, 12, "ORG"), (14, 15, "ORG")])
    doc.set_ents([gus, acme, vexa])
    doc._.relation_pairs = [(gus, acme)]
    doc.spans["marks"] = [doc[:1]]
    doc.user_data["._.", "note", 0, None] = "a marker's"
    nlp(doc)
    assert [span.text for span in doc.ents] == ["**Gus**", "Acme", "Vexa.[1"]
    assert [(c.head.text, c.tail.text) for c in doc._.relation_candidates] == [("**Gus**", "Acme")]
    assert len(doc._.relation_pairs) == 1 and doc.spans["marks"][0].text == "#"
    assert doc.user_data["._.", "note", 0, None] == "a marker's"


@pytest.mark.parametrize("place", [{"first": True}, {"before": "relation_extractor"}])
def test_a_ruler_adds_to_what_the_model_finds(nlp, place):
    nlp.add_pipe("entity_ruler", **place).add_patterns(
        [{"label": "PER", "pattern": "Ben Okri", "id": "b"}]
    )
    doc = nlp(MARKED)
    assert facts(doc) == FACTS and doc.ents[0].id_ == "b"


def test_a_refit_reads_the_pairs_that_were_scored(nlp):
    doc, extractor = nlp(MARKED), nlp.get_pipe("relation_extractor")
    candidates, vectors = extractor.encode([doc])
    places = [pair_offsets(head, tail) for _, head, tail in candidates.iter_pairs()]
    assert places == [pair_offsets(c.head, c.tail) for c in doc._.relation_candidates]
    assert numpy.allclose(vectors, extractor.encode([nlp(PLAIN)])[1], atol=1e-5)


def test_the_components_may_have_other_names(nlp):
    nlp.rename_pipe("relshift_layout", "clean")
    nlp.rename_pipe(RESTORE, "undo")
    assert facts(doc := nlp(MARKED)) == FACTS
    extractor = nlp.get_pipe("relation_extractor")
    assert numpy.allclose(*(extractor.encode([one])[1] for one in (doc, nlp(PLAIN))), atol=1e-5)


def test_without_the_second_component_the_doc_is_not_replaced(nlp):
    nlp.remove_pipe(RESTORE)
    assert nlp(MARKED).text == MARKED


@pytest.mark.parametrize(
    "sentences",
    [
        ["Ada is Asst. Prof. of Law at Acme (est. 1921, approx. 400 staff).", "Gus left."],
        ["Ada founded Acme Inc.", "She left.", '"Why?" asked Gus.'],
        ["# Acme", "- **Ada** left.[1]", "*Gus* too", "| a | b |"],
    ],
)
def test_sentences(blank, sentences):
    blank.add_pipe("sentencizer")
    add_layout(blank)
    text = "".join(s + (" " if s[-1] in ".]" else "\n") for s in sentences)
    assert [sentence.text.strip() for sentence in blank(text).sents] == sentences


def test_a_borrowed_pipeline_reads_past_layout(en_core_web_sm):
    nlp = make_entity_finder(en_core_web_sm)
    drop_possessives(nlp)
    doc = nlp("## Norvale Bank\n**Peter Halloran**'s wife, Helen Prescott, is in Denver.[1]")
    assert [span.text for span in doc.ents] == [
        "Norvale Bank",
        "Peter Halloran",
        "Helen Prescott",
        "Denver",
    ]
    assert [sentence.root.text for sentence in doc.sents] == ["Bank", "is"]

    pieces = [
        "Ada",
        "Oslo",
        "of",
        ".",
        ",",
        "*",
        "**",
        "[1]",
        "]",
        "[",
        "](",
        ")",
        "<b>",
        "</p>",
        "&amp;",
        "&nbsp;",
        "-",
        "#",
        "|",
        "`",
        "é",
        "Inc.",
        "'s",
        "。",
    ]
    pieces += [" ", " ", " ", "\n", "\n\n", "\r\n", "-\n", "\xad", "ADA OF THE FIRM"]
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces, k=rng.randrange(14))) for _ in range(200)]
    for text, doc in zip(texts, nlp.pipe(texts), strict=True):
        assert "".join(sentence.text_with_ws for sentence in doc.sents) == text
        assert Doc(doc.vocab).from_bytes(doc.to_bytes()).text == text


def test_a_recogniser_that_is_borrowed_later_goes_inside_and_can_still_be_fitted(
    path, en_core_web_sm
):
    names = load_pipeline(path, en_core_web_sm).pipe_names
    assert names[0] == "relshift_layout" and "relshift_entity_adapter" not in names
    assert names[-5:-1] == ["ner", "relshift_possessives", "relation_extractor", RESTORE]


def test_the_commands_read_documents(path, tmp_path):
    source = tmp_path / "in"
    source.mkdir()
    files = {
        "a.txt": WRAPPED,
        "b.md": MARKED,
        "c.html": LAYOUTS[3],
        "d.txt": PLAIN.replace(". ", ".\n"),
    }
    for name, text in files.items():
        (source / name).write_text(text, encoding="utf8")
    said = run_extract(path, source, tmp_path / "out.jsonl").output
    assert "a.txt and 2 more as prose" in said and "d.txt as one text a line" in said
    records = read_jsonl(tmp_path / "out.jsonl")
    assert [len(record["relations"]) for record in records] == [2, 2, 2, 1, 1]
    assert [record["text"] for record in records[:2]] == [WRAPPED, MARKED]
    run_extract(path, source / "d.txt", tmp_path / "whole.jsonl", "--text-unit", "file")
    assert len(read_jsonl(tmp_path / "whole.jsonl")) == 1
    drawn = sample(path, source, tmp_path / "sample.jsonl")
    assert [len(record.relations) for record in drawn.records] == [1] * 8


def test_a_found_mention_ends_before_a_possessive_and_a_stop_that_was_put_in(nlp):
    doc = nlp("Ada's firm Acme's own\n\nOslo", disable=["relation_extractor", RESTORE])
    assert doc.text == "Ada's firm Acme's own. Oslo."
    given, *found = doc[0:2], doc[3:5], doc[7:9]
    reading = Reading(None, [[given, *found]], {(span.start, span.end): 0.9 for span in found})
    reading.trim([doc], POSSESSIVES)
    assert [span.text for span in reading.mentions[0]] == ["Ada's", "Acme", "Oslo"]
    assert nlp.get_pipe("relation_extractor").cfg["drops_possessives"]


@pytest.mark.parametrize(("end", "keeps"), [(3, False), (4, True)])
def test_a_presets_config_alone_trains_on_clean_text_and_learns_the_habits(
    path, blank, tmp_path, end, keeps
):
    doc = blank("So  Ada's firm  is in Oslo.[1]")
    doc.ents = [Span(doc, 2, end, "PER"), doc.char_span(22, 26, "LOC", alignment_mode="expand")]
    doc._.relations = [(*doc.ents, "born_in")]
    write_corpus([doc] * 3, data := tmp_path / "data.spacy")
    settings = {"paths.train": str(data), "paths.dev": str(data)}
    nlp = init_nlp(spacy.util.load_config(ROOT / "configs/fast.cfg", settings))
    examples = list(create_corpus_reader(data, gold_entities=False)(nlp))
    assert examples[0].text.startswith("So Ada's firm is") and examples[0].reference._.relations
    assert nlp.update(examples, annotates=["relshift_layout"])["relation_extractor"] > 0
    assert "firm" in nlp.get_pipe("relshift_layout").common_words
    assert nlp.get_pipe("relation_extractor").cfg["keeps_possessives"] == keeps
    commands = spacy.util.load_config(path / "config.cfg")["components"]
    del commands["label_shift_adjuster"]
    assert commands == nlp.config["components"]


def test_a_stored_extractor_that_kept_possessives_still_does(tmp_path):
    shutil.copytree(ROOT / "tests/stored/9f06bf2/linked/pipeline", tmp_path, dirs_exist_ok=True)
    file = tmp_path / "relation_extractor/cfg"
    file.write_text(file.read_text().replace('possessives":true', 'possessives":false'))
    assert spacy.load(tmp_path).get_pipe("relation_extractor").cfg["keeps_possessives"]
    older = spacy.load(ROOT / "tests/stored/1862191/joint/pipeline").get_pipe("joint_extractor")
    assert not older.cfg["keeps_possessives"] and not older.cfg["drops_possessives"]


def test_the_facts_of_a_doc_come_through(blank):
    doc = blank("**Ada** left\n\nGus stayed in  Oslo.[1]")
    doc.set_ents([Span(doc, 2, 3, "PER", kb_id="a"), Span(doc, 7, 8, "PER", kb_id="g")])
    doc._.facts = [Fact("a", "g", "knows", 1.0, [tuple(doc.ents)])]
    [[clean]] = clean_docs(blank, [doc])
    assert clean.text == "Ada left. Gus stayed in Oslo."
    [fact] = clean._.facts
    assert [(pair.head.text, pair.tail.text) for pair in fact.evidence] == [("Ada", "Gus")]
