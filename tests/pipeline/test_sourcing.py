import pytest
import spacy
from spacy.cli.train import train

from spacy_relshift.workflows.convert import convert
from tests.util import ROOT, triples

pytestmark = pytest.mark.heavy


def test_a_conll04_extractor_finds_relations_in_en_core_web_sm(
    shared_data, en_core_web_sm, tmp_path
):
    overrides = {"training.max_steps": 80, "training.eval_frequency": 80}
    for part in ("train", "dev"):
        overrides[f"paths.{part}"] = str(tmp_path / f"{part}.spacy")
        convert(shared_data / "conll04" / f"{part}.json", overrides[f"paths.{part}"])
    train(ROOT / "configs/default.cfg", tmp_path, overrides=overrides)

    nlp = spacy.load(en_core_web_sm)
    extractor = nlp.add_pipe("relation_extractor", source=spacy.load(tmp_path / "model-best"))
    extractor.entity_map = {"PERSON": "Peop", "ORG": "Org", "GPE": "Loc", "*": None}
    nlp.to_disk(tmp_path / "whole")
    doc = spacy.load(tmp_path / "whole")("John Miller, a spokesman for Boeing, spoke on Monday.")
    assert triples(doc) == [("John Miller", "Work_For", "Boeing")]
    assert (len(doc.ents), len(doc._.relation_candidates)) == (3, 2)
