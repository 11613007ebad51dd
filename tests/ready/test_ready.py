"""The shipped model, as users meet it. Its encoder is downloaded on first use."""

import csv
import pickle
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import torch
from numpy.testing import assert_allclose
from spacy.tokens import Doc, DocBin

from spacy_relshift import RelshiftError, ready
from spacy_relshift.assembly.sources import locate_pipeline
from spacy_relshift.internals import supports_int8
from spacy_relshift.ready.change import apply_change, save_change
from spacy_relshift.workflows.extract.command import extract
from tests.util import ROOT, score_table

TEXT = "Ada Lovelace was a mathematician. She was born in London. Lovelace married William King."
FACTS = [("Ada Lovelace", "born_in", "London"), ("Ada Lovelace", "married_to", "William King")]


def name_facts(doc):
    return sorted((r.head_name, r.label, r.tail_name) for r in doc._.relations)


def test_it_ships_in_under_16_megabytes():
    files = [ready.CHANGE, *ready.PIPELINE.rglob("*")]
    assert 1e6 < sum(file.stat().st_size for file in files) < 16e6


def test_a_change_is_kept_to_a_few_bits_and_only_for_its_own_network(tmp_path):
    torch.manual_seed(0)
    base, tuned, other = (torch.nn.Linear(400, 300) for _ in range(3))
    change = (tuned.weight - base.weight).detach()
    save_change(base, tuned, path := tmp_path / "change.npz")
    assert path.stat().st_size < change.numel() * 5 / 8
    with pytest.raises(RelshiftError, match="'other' are not those that the ready model"):
        apply_change(other, path, "other")
    apply_change(base, path, "base")
    assert (tuned.weight - base.weight).std() < 0.13 * change.std()


def test_en_is_the_ready_model_unless_it_is_a_pipelines_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert locate_pipeline("en") == "spacy_relshift"
    spacy.blank("en").to_disk("en")
    assert locate_pipeline("en") == str(Path.cwd() / "en")


def test_it_loads_again_without_the_network(nlp, monkeypatch):
    asked = []
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: asked.append(address))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address: asked.append(address) or [])
    # An open connection would be used again.
    huggingface_hub = pytest.importorskip("huggingface_hub")
    getattr(huggingface_hub, "close_session", lambda: None)()
    assert name_facts(spacy.load("spacy_relshift")(TEXT)) == FACTS and not asked


def test_a_setting_at_load_time_gives_full_precision(nlp):
    key = "components.relation_extractor.model.tok2vec.bfloat16"
    exact = spacy.load("spacy_relshift", config={key: False})
    rounded, full = ([r.score for r in one(TEXT)._.relations] for one in (nlp, exact))
    assert rounded == pytest.approx(full, abs=0.05)
    assert (rounded != full) is supports_int8(torch.device("cpu"))


def test_it_finds_facts_with_names_and_evidence(nlp):
    doc = nlp(TEXT)
    assert name_facts(doc) == FACTS
    assert all(fact.evidence for fact in doc._.facts) and len(doc._.facts) == 2
    (stored,) = DocBin(docs=[doc], store_user_data=True).get_docs(nlp.vocab)
    assert name_facts(stored) == name_facts(Doc(nlp.vocab).from_json(doc.to_json(["relations"])))
    assert name_facts(nlp(doc)) == FACTS


def test_its_labels_go_only_to_their_types(nlp, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts" / "ready")
    from passages import LABELS, TYPES

    known = nlp.get_pipe("relation_extractor").pairing.state["label_types"]
    assert {label: sorted(pairs) for label, pairs in known.items()} == {
        label: sorted([TYPES[head], TYPES[tail]] for head in heads for tail in tails)
        for label, (heads, tails) in LABELS.items()
    }
    for pair in nlp(TEXT)._.relation_candidates:
        types = [pair.head.label_, pair.tail.label_]
        assert not any(pair.scores[label] for label in known if types not in known[label])


def test_a_fact_is_found_far_into_a_long_text_and_its_entity_is_one(nlp):
    filler = "The rain went on all week, and nobody could say when it would stop. " * 70
    doc = nlp(f"Ada Lovelace was a mathematician. {filler} Lovelace was born in London.")
    assert name_facts(doc) == FACTS[:1]


def test_priors_and_thresholds_work_at_once(nlp):
    doc = nlp(TEXT)
    for config in ({"target_priors": {"born_in": 1e-9}}, {"min_score": {"born_in": 0.9999}}):
        adjuster = spacy.blank("en").add_pipe("label_shift_adjuster", config=config)
        assert name_facts(adjuster(doc)) == FACTS[1:]


def test_the_extractor_alone_leaves_an_apps_entities_and_keeps_its_rules(nlp, en_core_web_sm):
    app, text = spacy.load(en_core_web_sm), f"{TEXT} Bo Quill works for zigzag, two miles away."
    app.add_pipe("entity_ruler", before="ner").add_patterns([{"label": "ORG", "pattern": "zigzag"}])
    expected = [(e.text, e.label_, e.kb_id_) for e in app(text).ents]
    app.add_pipe("relation_extractor", source=nlp)
    doc = app(text)
    assert [(e.text, e.label_, e.kb_id_) for e in doc.ents] == expected
    assert name_facts(doc) == [*FACTS, ("Bo Quill", "works_for", "zigzag")]


def test_every_file_of_our_own_text_can_be_read(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts" / "ready")
    from passages import read_written

    paths = (ROOT / "assets" / "ready" / "written").glob("*.txt")
    passages = [passage for path in paths for passage in read_written(path)]
    assert sum(len(passage.text.split()) for passage in passages) > 200_000
    for passage in passages:
        entities = {entity for *_, entity in passage.mentions}
        assert all(entities.issuperset(fact[:2]) for fact in passage.facts), passage.text


@pytest.mark.slow
def test_the_command_reads_text_markdown_and_html(nlp, tmp_path):
    extract("en", ROOT / "assets" / "demo" / "articles", tmp_path / "relations.csv")
    with (tmp_path / "relations.csv").open(encoding="utf-8-sig") as file:
        found = {(row["head_name"], row["label"], row["tail_name"]) for row in csv.DictReader(file)}
    assert found >= {
        ("Brightmoor Energy plc", "plans_to_acquire", "Vindelev A/S"),
        ("Marta Okonedo", "born_in", "Lagos"),
        ("Ruth Abernathy", "works_for", "Sonora Trust"),
    }


@pytest.mark.heavy
def test_a_saved_or_pickled_copy_is_whole(nlp, tmp_path, monkeypatch):
    expected = score_table([nlp(TEXT)])
    assert_allclose(score_table([pickle.loads(pickle.dumps(nlp))(TEXT)]), expected, atol=1e-5)
    assert_allclose(score_table(nlp.pipe([TEXT, "", TEXT], n_process=2)), expected * 2, atol=1e-4)
    nlp.to_disk(tmp_path / "saved")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    code = f"import spacy; print(spacy.load('saved')({TEXT!r})._.relations[0].label)"
    command = [sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "born_in"
