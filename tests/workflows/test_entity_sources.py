"""`entities_from` with token classifiers, tables of terms, and several sources."""

import csv
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy
import torch
from spacy.language import Language
from spacy.tokens import Span
from typer.testing import CliRunner

from spacy_relshift import RelshiftError, RelshiftWarning
from spacy_relshift.assembly.finders import add_entity_adapter, drop_possessives, make_entity_finder
from spacy_relshift.assembly.pipelines import load_pipeline
from spacy_relshift.assembly.sources import get_kind, open_sources
from spacy_relshift.cli import app
from spacy_relshift.coref.resolver import Resolver
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.doc.facts import set_facts
from spacy_relshift.entities.adapter import EntityAdapter
from spacy_relshift.entities.origin import Origin
from spacy_relshift.entities.roles import get_entity_types, get_extractor
from spacy_relshift.teachers.schema import fit_types, read_schema
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.extract.command import extract
from spacy_relshift.workflows.saving import save_pipeline
from tests.models.encoder_util import save_tiny_transformer
from tests.util import NAMES, SCHEMA, make_docs, triples

TAGS = ["O", *(f"{place}-{label}" for label in NAMES for place in "BI")]
TEXT = "Ben Okri works for Norden Steel . Ada was born in New Delhi ."
FOUND = [("Ben Okri", "PER"), ("Norden Steel", "ORG"), ("Ada", "PER"), ("New Delhi", "LOC")]


def save_classifier(path, tags=TAGS):
    """A BERT that reads 30 pieces at a time, and knows the names in tests.util.NAMES. It takes
    every piece inside a word for the start of an ORG."""
    save_tiny_transformer(path)
    from transformers import AutoTokenizer, BertForTokenClassification

    options = {"id2label": dict(enumerate(tags)), "max_position_embeddings": 32}
    network = BertForTokenClassification.from_pretrained(
        path, ignore_mismatched_sizes=True, **options
    ).requires_grad_(False)
    known = {
        word.lower(): f"{'BI'[place > 0]}-{label}"
        for label, names in NAMES.items()
        for name in names
        for place, word in enumerate(name.split())
    }
    for name, weights in network.named_parameters():
        weights.fill_("LayerNorm.weight" in name)
    for piece, row in AutoTokenizer.from_pretrained(path).get_vocab().items():
        tag = "B-ORG" if piece.startswith("##") else known.get(piece, "O")
        network.get_input_embeddings().weight[row, TAGS.index(tag)] = 1
    network.classifier.weight += torch.eye(len(tags), 32)
    network.save_pretrained(path)
    (path / "README.md").write_text("---\nlicense: mit\n---\n")
    return path


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    return save_classifier(tmp_path_factory.mktemp("private") / "classifier")


@pytest.fixture
def files(tmp_path, monkeypatch, blank):
    monkeypatch.chdir(tmp_path)
    rows = [f"{name},{label},id:{name}\n" for label, names in NAMES.items() for name in names]
    Path("terms.csv").write_text("name,type,id\n" + "".join(rows))
    Path("metals.csv").write_text("name,type\nsteel,Metal\ntin,Metal\nAda,Language\n")
    write_corpus(docs := make_docs(blank.vocab, 30), "gold.jsonl")
    Path("texts.txt").write_text("\n".join(doc.text for doc in docs))


def make_finder(*sources):
    return make_entity_finder(open_sources(sources))


def list_entities(doc):
    return [(span.text, span.label_) for span in doc.ents]


def relshift(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@Language.component("test_note_guesses")
def note_guesses(doc):
    doc.user_data["is_guessed"] = Origin(doc).is_guessed
    return doc


def test_a_classifiers_entities_are_whole_words_in_text_of_any_length(classifier):
    nlp = make_finder(classifier)
    texts = [
        "",
        " ",
        TEXT,
        "Adas met Chen Dora",
        "xyz [SEP] Ben  Okri",
        TEXT.replace(".", ",") * 99,
    ]
    found = list(map(list_entities, nlp.pipe(texts)))
    assert found[:4] == [[], [], FOUND, [(name, "PER") for name in ("Adas", "Chen", "Dora")]]
    assert found[4:] == [[("Ben  Okri", "PER")], FOUND * 99]
    assert list_entities(nlp("")) == []
    nlp.add_pipe("test_note_guesses")
    assert nlp(TEXT).user_data["is_guessed"] is False


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("O PER PER LOC LOC ORG ORG", ["Chen Ben Okri", "Norden Steel"]),
        ("O PER-B PER-I LOC-B LOC-I ORG-B ORG-I", ["Chen", "Ben Okri", "Norden Steel"]),
        ("o b-PER i-PER b-LOC i-LOC b-ORG i-ORG", ["Chen", "Ben Okri", "Norden Steel"]),
        ("X PER_B PER_I LOC_B [CLS] ORG_B ORG_I", ["Chen", "Ben Okri", "Norden Steel"]),
        ("O B-PER E-PER B-LOC L-LOC U-ORG I-ORG", ["Chen", "Ben Okri", "Norden", "Steel"]),
    ],
)
def test_other_schemes_of_tags(tmp_path, tags, expected):
    nlp = make_finder(save_classifier(tmp_path / "model", tags.split()))
    assert [span.text for span in nlp("Chen Ben Okri at Norden Steel").ents] == expected
    assert get_entity_types(nlp) == set(NAMES)


def test_x_goes_on_with_a_word_and_a_types_own_letter_is_no_place(tmp_path):
    tags = ["X", "person", "person", "e-mail", "vitamin_b", "firm", "firm"]
    nlp = make_finder(save_classifier(tmp_path / "model", tags))
    assert list_entities(nlp("Ben Okri. Chen at")) == [("Ben Okri.", "person"), ("Chen", "person")]
    assert get_entity_types(nlp) == set(tags[1:])


def test_a_classifier_is_saved_whole_with_credit_and_no_path(classifier, tmp_path):
    shutil.copytree(classifier, source := tmp_path / "private")
    save_pipeline(make_finder(source), saved := tmp_path / "saved")
    shutil.rmtree(source)
    assert not [f for f in saved.rglob("*.*") if str(source).encode() in f.read_bytes()]
    nlp = spacy.load(saved)
    assert [entry["license"] for entry in nlp.meta["sources"]] == ["mit"]
    sourced = spacy.blank("en")
    sourced.add_pipe("relshift_token_classifier", source=nlp)
    rebuilt = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    for copy in (sourced, rebuilt, pickle.loads(pickle.dumps(nlp))):
        assert list_entities(copy(TEXT)) == FOUND
    with ThreadPoolExecutor(3) as pool:
        docs = [*pool.map(nlp, [TEXT] * 6), *nlp.pipe([TEXT] * 4, n_process=2, batch_size=2)]
    assert list(map(list_entities, docs)) == [FOUND] * 10


def test_another_kind_of_model_is_refused(entailment):
    with pytest.raises(RelshiftError, match="is not a token classifier"):
        open_sources(entailment)


def test_what_a_string_names(files, model_path):
    assert get_kind("acme/ner") == "classifier" and get_kind("missing.xlsx") == "terms"
    shutil.copytree(model_path, "acme/ner")
    assert {get_kind(name) for name in ("acme/ner", "acme/typo", "en_core_xx")} == {"pipeline"}


def test_the_earlier_source_wins_an_overlap(files, classifier):
    nlp = make_finder("metals.csv", classifier)
    assert list_entities(nlp(TEXT)) == [FOUND[0], ("Steel", "Metal"), ("Ada", "Language"), FOUND[3]]
    assert get_entity_types(nlp) == {*NAMES, "Metal", "Language"}
    doc = make_finder(classifier, "terms.csv", "metals.csv")(TEXT + " It is tin")
    assert list_entities(doc) == [*FOUND, ("tin", "Metal")] and not doc.spans
    assert not any(span.kb_id or span.id for span in doc.ents[:4])


def test_a_later_pipeline_neither_sees_nor_drops_earlier_entities(files, text_model_path):
    later, adapter = spacy.load(text_model_path), EntityAdapter()
    adapter.types = {"LOC": "Place", "*": None}
    add_entity_adapter(later, adapter)
    nlp = make_finder("metals.csv", later)
    assert [span.label_ for span in nlp(TEXT).ents] == ["Metal", "Language", "Place"]
    assert get_entity_types(nlp) == {"Metal", "Language", "Place"}


def test_terms_beside_a_trained_pipeline(files, en_core_web_sm):
    Path("own.csv").write_text("name,type,id\nParkinson's,Disease,D1\n")
    drop_possessives(nlp := make_finder("own.csv", en_core_web_sm))
    doc = nlp("John Smith's aunt has Parkinson's.")
    assert list_entities(doc) == [("John Smith", "PERSON"), ("Parkinson's", "Disease")]


def test_terms_pass_an_adapter_that_was_fitted_to_another_source(files, text_model_path):
    nlp, adapter = spacy.load(text_model_path), EntityAdapter()
    adapter.types = {"PERSON": "PER", "GPE": "LOC", "COMPANY": "ORG", "*": None}
    add_entity_adapter(nlp, adapter)
    assert list_entities(load_pipeline(nlp, "terms.csv")(TEXT)) == FOUND


def test_general_takes_the_usual_names_for_types():
    general = read_schema("general")
    with pytest.warns(RelshiftWarning, match="created, founded_in, makes"):
        fitted = fit_types(general, {"PER", "ORG", "LOC", "MISC"})
    assert fitted["leads"][1:3] == (["PER"], ["ORG", "LOC"]) and len(fitted) == len(general) - 3
    spacys = {"PERSON", "ORG", "GPE", "LOC", "FAC", "DATE", "PRODUCT", "WORK_OF_ART", "NORP"}
    assert fit_types(general, spacys) == general
    assert fit_types(general, {*spacys, "Company"})["owns"].head == ["ORG", "Company"]
    with pytest.raises(RelshiftError, match="choices are: Drug"):
        fit_types(general, {"Drug"})


def test_a_schemas_type_that_no_source_gives_is_refused(files, blank, entailment):
    config = {"relations": SCHEMA, "encoder": entailment}
    blank.add_pipe("zero_shot_relation_extractor", config=config)
    with pytest.raises(RelshiftError, match="choices are: Language, Metal"):
        load_pipeline(blank, "metals.csv")


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
def test_every_command_takes_several_sources(files, model_path, classifier):
    Path("firms.csv").write_text("name,type,id\nAcme,ORG,Q1\n")
    Path("facts.csv").write_text("head,relation,tail\nAda,born_in,Oslo\nChen,works_for,Vexa\n")
    Path("two.txt").write_text("Chen works for Acme .\nAda was born in Oslo .\n")
    sources = "--entities-from", "firms.csv", "--entities-from", classifier
    relshift("extract", model_path, "two.txt", "found.csv", *sources)
    with open("found.csv", encoding="utf-8-sig") as file:
        assert [row["tail_kb_id"] for row in csv.DictReader(file)] == ["Q1", ""]
    assert "firms.csv --entities-from" in relshift("evaluate", model_path, "gold.jsonl", *sources)
    relshift("sample", model_path, "texts.txt", "sample.jsonl", *sources)
    relshift("supervise", "two.txt", "facts.csv", "distant.jsonl", *sources)
    relshift("discover", "texts.txt", "clusters", "--clusters", 2, *sources)
    relshift("train", "gold.jsonl", "trained", "--preset", "fast", "--steps", 2, *sources)
    relshift("calibrate", model_path, "gold.jsonl", "calibrated", *sources)
    Path("firms.csv").unlink()
    assert triples(spacy.load("calibrated")("Chen works for Acme ."))[0][1] == "works_for"
    assert list_entities(spacy.load("trained")(TEXT)) == FOUND


@pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
def test_zero_shot_takes_general_and_never_retypes_a_term(files, classifier, entailment):
    Path("own.csv").write_text("name,type\nOkri,Company\nArt at Acme College,Company\n")
    sources = "--entities-from", "own.csv", "--entities-from", classifier
    printed = relshift("zero-shot", "general", "model", "--encoder", entailment, *sources)
    nlp = spacy.load("model")
    assert get_extractor(nlp).schema["works_for"].tail == ["ORG", "Company"], printed
    doc = nlp("Ada Okri met Okri . She went to Art at Acme College .")
    assert [span.text for span in doc.ents if span.id and span.label_ == "Company"] == [
        "Okri",
        "Okri",
        "Art at Acme College",
    ]


def test_a_term_keeps_its_type_when_it_is_merged_with_a_guess(files, en_core_web_sm):
    Path("own.csv").write_text("name,type\nGM,Company\n")
    doc = make_finder("own.csv", en_core_web_sm)("General Motors (GM) grew. GM hired Ada.")
    first, second, *_ = Resolver()(doc, doc.ents)
    assert first.kb_id == second.kb_id != 0 and second.label_ == "Company"


def test_extract_knows_its_sources_when_it_resumes(files, model_path, classifier):
    shutil.copytree(classifier, "ner")
    arguments = model_path, Path("texts.txt"), Path("shards")
    sources = ["terms.csv", "ner"]
    assert [extract(*arguments, entities_from=sources).resumed for _ in range(2)] == [0, 1]
    with pytest.raises(RelshiftError, match="`entities_from`"):
        extract(*arguments, entities_from=sources[::-1])
    for file in map(Path, ("terms.csv", "ner/config.json")):
        file.write_text((text := file.read_text()) + "\n")
        with pytest.raises(RelshiftError, match="`entities_from`"):
            extract(*arguments, entities_from=sources)
        file.write_text(text)


def test_no_output_replaces_the_table(files, model_path):
    before = Path("terms.csv").read_text()
    for command in ("extract", "sample"):
        arguments = [command, str(model_path), "texts.txt", "terms.csv"]
        assert CliRunner().invoke(app, [*arguments, "--entities-from", "terms.csv"]).exit_code
    assert Path("terms.csv").read_text() == before


def test_relations_between_terms_are_scored_as_facts(files, blank, model_path, classifier):
    doc = blank("Ada was born in Oslo . Ada never visited Oslo . Chen never visited Lima .")
    doc.ents = [Span(doc, i, i + 1, "X", kb_id=f"id:{doc[i]}") for i in (0, 4, 11, 14)]
    set_facts(doc, [("id:Ada", "id:Oslo", "born_in"), ("id:Chen", "id:Lima", "born_in")])
    write_corpus([doc], "facts.jsonl")
    scores = evaluate(model_path, "facts.jsonl", entities_from="terms.csv", report=Path("a.html"))
    assert (scores["level"], scores["rel_micro_p"], scores["rel_micro_r"]) == ("facts", 1, 0.5)
    assert scores["negative_share"] == {"gold": 0.5, "raw": 0.75}
    with pytest.raises(RelshiftError, match="mentions that have no ids"):
        evaluate(model_path, "facts.jsonl", entities_from=classifier)
