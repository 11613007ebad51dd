import spacy
from spacy.cli.train import train

from spacy_relshift.workflows.convert import convert
from tests.util import ROOT, triples


def test_a_conll04_extractor_finds_relations_in_en_core_web_sm(
    shared_data, en_core_web_sm, tmp_path
):
    overrides = {"training.max_steps": 120, "training.eval_frequency": 120}
    for part in ("train", "dev"):
        overrides[f"paths.{part}"] = str(tmp_path / f"{part}.spacy")
        convert(shared_data / "conll04" / f"{part}.json", overrides[f"paths.{part}"])
    train(ROOT / "configs/default.cfg", tmp_path, overrides=overrides)

    nlp = spacy.load(en_core_web_sm)
    extractor = nlp.add_pipe("relation_extractor", source=spacy.load(tmp_path / "model-best"))
    extractor.entity_map = {"PERSON": "Peop", "ORG": "Org", "GPE": "Loc", "*": None}
    nlp.to_disk(tmp_path / "whole")
    text = "John Miller, a spokesman for Boeing, spoke on Monday. He later flew to Dallas, Texas."
    assert triples(spacy.load(tmp_path / "whole")(text)) == [
        ("John Miller", "Work_For", "Boeing"),
        ("Dallas", "Located_In", "Texas"),
    ]
