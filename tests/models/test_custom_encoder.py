"""The example in docs/custom-encoder.md, as it stands."""

import re

import spacy
from spacy.util import import_file

from tests.util import ROOT, make_doc, make_docs, make_examples, strip, triples


def test_the_example_trains_saves_and_loads(workshop, tmp_path):
    page = (ROOT / "docs" / "custom-encoder.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    assert len(blocks["python"].splitlines()) < 35
    (tmp_path / "my_encoder.py").write_text(blocks["python"])
    import_file("my_encoder", tmp_path / "my_encoder.py")
    block = re.escape(blocks["ini"].splitlines()[0]) + r"\n(.+\n)+"
    config = re.sub(block, blocks["ini"], (ROOT / "configs" / "tok2vec.cfg").read_text())
    (tmp_path / "config.cfg").write_text(config)

    trained = workshop.train(tmp_path / "config.cfg", steps=60)
    trained.to_disk(tmp_path / "model")
    nlp = spacy.load(tmp_path / "model")
    assert "last_tokens" in nlp.get_pipe("relation_extractor").model.get_ref("encoder").name
    gold = make_docs(nlp.vocab, 24)
    assert list(map(triples, nlp.pipe(strip(nlp, gold)))) == list(map(triples, gold))
    no_pairs = make_examples(nlp, [make_doc(nlp.vocab, "Ada", [(0, 1, "PER")], [])])
    assert nlp.update(no_pairs)["relation_extractor"] == 0
