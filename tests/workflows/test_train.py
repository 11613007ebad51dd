"""`relshift train`: its choices, its warnings, and the pipeline that comes out."""

import pytest
import spacy
import srsly
import typer
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_relshift import RelshiftError, RelshiftWarning, set_relations
from spacy_relshift.cli import app
from spacy_relshift.corpus.formats import prodigy
from spacy_relshift.corpus.io.corpora import write_corpus
from spacy_relshift.corpus.records import doc_to_record
from spacy_relshift.workflows.calibrate import calibrate
from spacy_relshift.workflows.evaluate.command import evaluate
from spacy_relshift.workflows.extract.command import extract
from spacy_relshift.workflows.sample import sample
from spacy_relshift.workflows.train import plan as planning
from spacy_relshift.workflows.train.command import train
from spacy_relshift.workflows.train.configs import make_config
from spacy_relshift.workflows.train.data import choose_dev, find_problems, read_docs
from spacy_relshift.workflows.train.plan import make_plan
from tests.models.encoder_util import save_tiny_transformer, save_vectors
from tests.util import NAMES, make_doc, make_docs, small_batches, triples

pytestmark = pytest.mark.filterwarnings("ignore::spacy_relshift.RelshiftWarning")
VOCAB = spacy.blank("en").vocab
PEOPLE = [(0, 1, "PER"), (2, 3, "PER")]


def save(path, docs):
    write_corpus(docs, path)
    return path


@pytest.fixture(scope="module")
@small_batches()
def trained(tmp_path_factory):
    """A Prodigy export, what `train` printed for it, and the pipeline."""
    folder = tmp_path_factory.mktemp("train")
    tasks = [
        {**prodigy.to_task(doc_to_record(d)), "answer": "accept"} for d in make_docs(VOCAB, 120)
    ]
    srsly.write_jsonl(data := folder / "export.jsonl", tasks)
    arguments = ["train", data, folder / "model", "--preset", "fast", "--steps", 78]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return data, result.output, folder / "model"


def test_an_export_becomes_a_pipeline_that_reads_strings(trained):
    _, printed, model = trained
    nlp = spacy.load(model)
    doc = nlp("Dora was born in Lima . Acme is far from here . Gus works for Vexa .")
    assert triples(doc) == [("Dora", "born_in", "Lima"), ("Gus", "works_for", "Vexa")]
    for choice in (
        "split off by document",
        "78 steps",
        "PER -> LOC",
        "Multi-label: no",
        "Micro-F1",
    ):
        assert choice in printed
    assert nlp.config["training"]["max_steps"] == 78 and nlp.config["paths"]["train"] is None
    assert nlp.meta["performance"]["rel_adjusted_micro_f"] > 0.9


def test_the_other_commands_take_it_and_the_export_as_they_are(trained, tmp_path):
    data, _, model = trained
    scores = evaluate(model, data)
    assert scores["entities"] == "predicted" and min(scores["ents_f"], scores["rel_micro_f"]) > 0.9
    assert "ents_f" not in evaluate(model, data, entities="gold")
    threshold = spacy.load(model).get_pipe("label_shift_adjuster").settings.get("min_score")
    calibrated = calibrate(model, data, tmp_path / "m", method="ba-set")
    assert calibrated.settings.get("min_score") == threshold
    (texts := tmp_path / "texts.txt").write_text("Ada was born in Oslo .\nIt rained .\n")
    assert extract(model, texts, tmp_path / "out.csv").relations == 1
    assert sample(model, texts, tmp_path / "s.jsonl", with_pairs=True).population == 1
    with pytest.raises(RelshiftError, match="the input has no entities"):
        extract(model, texts, tmp_path / "out.csv", entities="gold")


def test_it_can_lend_its_entities_to_another_model(trained, model_path):
    assert evaluate(model_path, trained[0], entities_from=trained[2])["rel_micro_f"] > 0.9


def test_a_borrowed_recogniser_gets_the_users_types_and_boundaries(tmp_path):
    finder = spacy.blank("en")
    theirs = {"PER": "PERSON", "LOC": "GPE", "ORG": "ORG"}
    patterns = [{"label": theirs[k], "pattern": n} for k in NAMES for n in NAMES[k]]
    patterns += [{"label": "ORG", "pattern": f"the {name}"} for name in NAMES["ORG"]]
    finder.add_pipe("entity_ruler").add_patterns([*patterns, {"label": "DATE", "pattern": "today"}])
    finder.to_disk(tmp_path / "finder")
    templates = [("PER works for the ORG today .", [(0, 1, "works_for")]), ("PER left LOC .", [])]
    data = save(tmp_path / "data.jsonl", make_docs(VOCAB, 80, templates=templates))
    options = {"preset": "fast", "steps": 30, "entities_from": tmp_path / "finder", "sample": data}
    result = train(data, tmp_path / "model", **options)
    assert result.scores["typed_micro_f"] == 1 and result.adjuster.report["method"] == "auto"
    doc = spacy.load(tmp_path / "model")("Ada works for the Acme today .")
    assert [(span.text, span.label_) for span in doc.ents] == [("Ada", "PER"), ("Acme", "ORG")]
    assert triples(doc) == [("Ada", "works_for", "Acme")]


def test_one_pair_a_sentence_cannot_teach_entities(tmp_path):
    rows = [
        f"{d.text},{d.ents[0]},{d.ents[1]},near" for d in make_docs(VOCAB, 60) if "," not in d.text
    ]
    (data := tmp_path / "pairs.csv").write_text("\n".join(["text,head,tail,label", *rows]))
    with pytest.warns(RelshiftWarning, match="can't teach entities.*entities_from"):
        assert train(data, tmp_path / "model", preset="fast", steps=2).plan.config == "default"


@pytest.mark.parametrize("preset", ["accurate", "fast"])
def test_an_encoder_or_vectors_are_used_and_saved(tmp_path, preset):
    data = save(tmp_path / "data.jsonl", make_docs(VOCAB, 12))
    key, make = (
        ("encoder", save_tiny_transformer) if preset == "accurate" else ("vectors", save_vectors)
    )
    path = str(make(tmp_path / key))
    train(data, tmp_path / "model", preset=preset, steps=2, **{key: path})
    (tmp_path / key).rename(tmp_path / "gone")
    nlp = spacy.load(tmp_path / "model")
    assert path not in nlp.config.to_str()
    assert len(nlp(make_docs(nlp.vocab, 1)[0])._.relation_candidates) == 1


def test_a_later_file_corrects_an_earlier_one(tmp_path, blank):
    def wed(label):
        return make_doc(VOCAB, "Ada wed Gus", PEOPLE, [(0, 1, label)])

    first = save(tmp_path / "a.jsonl", [wed("wrong"), *make_docs(VOCAB, 1)])
    docs, n_replaced = read_docs([first, save(tmp_path / "b.spacy", [wed("right")])], blank)
    assert ([doc._.relations[0].label for doc in docs], n_replaced) == (["born_in", "right"], 1)


def test_the_plan_follows_the_data():
    def sentence(*relations):
        return make_doc(VOCAB, "Ada wed Gus", PEOPLE, relations, sent_starts=[True, False, False])

    plain = make_plan([sentence((0, 1, "a"))] * 4000, "fast")
    assert (plain.sentence_window, plain.symmetric, plain.multilabel) == (0, [], False)
    assert plain.steps < make_plan([sentence((0, 1, "a"))] * 9000, "fast").steps

    across = Doc.from_docs([sentence(), sentence()])
    set_relations(across, [(across.ents[0], across.ents[3], "b")])
    plan = make_plan([across, sentence((0, 1, "a"), (1, 0, "a"), (0, 1, "c"))], "fast")
    assert (plan.sentence_window, plan.reach, plan.symmetric, plan.multilabel) == (
        1,
        1,
        ["a"],
        True,
    )
    extractor = spacy.util.load_model_from_config(make_config(plan, lang="de"), auto_fill=True)
    assert extractor.get_pipe("relation_extractor").make_header()["model"]["multilabel"]


@pytest.mark.parametrize(
    ("options", "name", "reason"),
    [
        ({}, "deberta-v3-xsmall", "the ready model's weights"),
        ({"finds_entities": False}, "deberta-v3-xsmall", "the ready model's weights"),
        ({"finds_entities": False, "one_pair": True}, "all-MiniLM-L6", "learns no entities"),
        ({"lang": "de"}, "multilingual", "not English"),
        ({"encoder": "mine"}, "mine", None),
    ],
)
def test_the_plan_says_why_it_chose_the_encoder(monkeypatch, options, name, reason):
    monkeypatch.setattr(planning, "_read_width", lambda encoder: 384)
    monkeypatch.setattr(planning, "measure_familiarity", lambda docs: 1.0)
    first, second, *_ = make_plan(make_docs(VOCAB, 1), "accurate", **options).describe()
    assert name in first and (reason in second if reason else second.startswith("Length"))


def test_hopeless_data_is_named():
    assert list(find_problems(make_docs(VOCAB, 120))) == []
    other = make_doc(VOCAB, "Ada wed Gus", [(0, 1, "PERSON"), (2, 3, "PERSON")], [(0, 1, "wed")])
    few, rare, schemes = find_problems([*make_docs(VOCAB, 18), *[other] * 3])
    assert "only 18 relation" in few and "'wed' (3)" in rare and "PER and PERSON" in schemes


def test_without_the_extra_it_names_the_install_and_the_fast_preset(tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "find_spec", lambda name: None)
    result = CliRunner().invoke(app, ["train", "data.jsonl", str(tmp_path / "model")])
    assert result.exit_code == 1
    assert "spacy-relshift[transformers]" in result.output and "--preset fast" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "fats"}, "Did you mean 'fast'"),
        ({"encoder": "bert"}, "names a transformer"),
        ({"symmetric": ["bornin"]}, "Did you mean 'born_in'"),
        ({"entities_from": "blank:en"}, "no component that finds entities"),
        ({"dev": "missing.jsonl"}, "does not exist"),
    ],
)
def test_bad_options_are_refused_before_training(tmp_path, options, message):
    data = save(tmp_path / "data.jsonl", make_docs(VOCAB, 12))
    with pytest.raises(RelshiftError, match=message):
        train(data, tmp_path / "model", **{"preset": "fast", **options})
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("change", [str, str.upper, lambda text: text.replace(" ", "  ")])
def test_a_dev_set_that_repeats_training_is_not_held_out(blank, change):
    docs, told = make_docs(VOCAB, 60), []
    new = make_doc(VOCAB, "Ada wed Gus", PEOPLE, [(0, 1, "wed")])
    repeats = [blank(change(doc.text)) for doc in docs[:5]] + [Doc.from_docs(docs[:2])]
    assert choose_dev(docs, [*repeats, new], 0, told.append) == (docs, [new])
    assert "6 of 7 docs" in told[0]
    rest, dev = choose_dev(docs, docs, 0, told.append)
    assert dev and {doc.text for doc in dev}.isdisjoint(doc.text for doc in rest)


def test_a_config_keeps_its_settings_and_gets_the_rest(tmp_path):
    data = save(tmp_path / "data.jsonl", make_docs(VOCAB, 120))
    (code := tmp_path / "mine.py").write_text(
        "import spacy\nfrom spacy_relshift.models.losses import cross_entropy\n"
        "spacy.registry.losses.register('test.Mine.v1', func=lambda: cross_entropy)\n"
    )
    (config := tmp_path / "own.cfg").write_text(
        '[nlp]\nlang = "de"\npipeline = ["rel"]\n[components]\n[components.rel]\n'
        'factory = "relation_extractor"\n[components.rel.loss]\n@losses = "test.Mine.v1"\n'
        "[training]\nmax_steps = 40\neval_frequency = 40\ndropout = 0.05\n"
    )
    arguments = list(map(str, ["train", data, tmp_path / "model", "--config", config]))
    assert "needs --code" in CliRunner().invoke(app, arguments).output
    result = CliRunner().invoke(app, [*arguments, "--code", str(code)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    nlp = spacy.load(tmp_path / "model")
    assert nlp.pipe_names[1:5] == ["sentencizer", "ner", "relshift_possessives", "rel"]
    assert (nlp.lang, nlp.config["training"]["dropout"]) == ("de", 0.05)
    assert nlp.get_pipe("rel").held_out and nlp.get_pipe("rel").suggester.learn_type_pairs
    assert triples(nlp("Dora was born in Lima .")) == [("Dora", "born_in", "Lima")]


def test_every_command_that_runs_a_pipeline_takes_the_same_options():
    commands = typer.main.get_group(app).commands
    flags = {name: {f for p in c.params for f in p.opts} for name, c in commands.items()}
    for name in ("train", "distil", "calibrate", "evaluate", "sample", "supervise", "discover"):
        assert {"--code", "--gpu-id", "--encoding"} <= flags[name] & flags["extract"]
    assert {name for name in flags if "--encoding" not in flags[name]} == {"init-config"}
