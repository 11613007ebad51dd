import shutil
import sys

import numpy
import pytest
import spacy
from numpy.testing import assert_allclose
from spacy.cli.package import get_third_party_dependencies
from spacy.tokens import Span
from thinc.api import set_dropout_rate

from spacy_relshift.doc import set_pairs
from spacy_relshift.errors import RelshiftError
from spacy_relshift.models.schedules import make_warmup_linear
from spacy_relshift.models.transformer.markers import mark_arguments
from spacy_relshift.models.transformer.pieces import split_text, split_words
from spacy_relshift.models.transformer.windows import cut_windows
from spacy_relshift.pipeline.candidates import find_candidates
from spacy_relshift.pipeline.suggester import PairSuggester
from tests.models.encoder_util import (
    ENCODER,
    assert_gradient,
    encode,
    get_model,
    save_tiny_transformer,
)
from tests.util import load_shipped, make_doc, make_docs, score_table, strip

BOTH = pytest.mark.parametrize("name", ["transformer", "transformer_listener"])


@pytest.fixture(scope="module")
def nlp(workshop):
    return workshop.initialize("transformer")


def get_transformer(nlp):
    return get_model(nlp).get_ref("encoder").layers[0]


@pytest.mark.parametrize("split", [split_text, split_words])
def test_markers_nest_and_odd_tokens_do_no_harm(nlp, split):
    doc = make_doc(nlp.vocab, ["New", "Delhi", "\n", "[SEP]", "ab", "x" * 90])
    doc.spans["arguments"] = [Span(doc, *place, "E") for place in [(0, 2), (0, 1), (2, 3), (4, 5)]]
    transformer = get_transformer(nlp)
    batch = find_candidates([doc], PairSuggester()).batch
    text = mark_arguments(batch, transformer.tokenizer, transformer.attrs["get_spans"], split)
    pieces = transformer.tokenizer.convert_ids_to_tokens(text.ids.tolist())
    marked = [" ".join(pieces[start:end]) for start, end in text.batch.arguments]
    # In running text, white space borrows the next piece.
    blank = "[ ]" if split is split_words else "[ [ ]"
    assert marked == ["[ new ]", "[ [ new ] delhi ]", blank, "[ a ##b ]"]
    assert "[SEP]" not in pieces and len(pieces) < 60
    assert numpy.isfinite(encode(nlp, doc)).all()


def test_a_sentence_is_read_once_and_only_if_it_has_a_pair(nlp):
    starts = [True, *[False] * 4, True, False]
    ents = [(0, 1, "ORG"), (2, 3, "PER"), (4, 5, "LOC"), (5, 6, "PER")]
    doc = make_doc(nlp.vocab, "Acme hired Ada in Oslo Gus sued", ents, sent_starts=starts)
    shapes = []
    with get_transformer(nlp).transformer.register_forward_hook(
        lambda module, inputs, output: shapes.append(tuple(output[0].shape[:2]))
    ):
        assert len(encode(nlp, doc)) == 6
    assert shapes == [(1, 5 + 3 * 2 + 2)]


@pytest.mark.parametrize("size", [14, 15, 64])
def test_windows_keep_each_piece_once(size):
    bounds = numpy.cumsum([0, *range(1, 100)])
    windows = cut_windows(bounds, size)
    assert (windows.stops - windows.starts).max() <= size
    assert (windows.starts <= windows.keep_starts).all()
    assert (windows.keep_starts < windows.keep_stops).all()
    assert (windows.keep_stops <= windows.stops).all()
    assert (windows.keep_stops - windows.keep_starts).sum() == bounds[-1]


@BOTH
@pytest.mark.parametrize("start", [508, 1200])
def test_words_beyond_piece_512_are_read(workshop, name, start):
    nlp = workshop.train(name, steps=3)

    def score(middle):
        ents = [(start, start + 1, "PER"), (start + 4, start + 5, "LOC")]
        return score_table([nlp(make_doc(nlp.vocab, "a " * start + f"Ada {middle}", ents))])

    assert not numpy.allclose(score("was born in Oslo"), score("was born in Lima"), atol=1e-6)


def test_a_pair_across_sentences_is_read_whole(nlp):
    def make(word):
        ents, starts = [(0, 1, "PER"), (2, 3, "LOC")], [True] * 3
        doc = make_doc(nlp.vocab, f"Ada {word} Oslo", ents, sent_starts=starts)
        set_pairs(doc, [doc.ents])
        return doc

    assert not numpy.allclose(encode(nlp, make("in")), encode(nlp, make("of")))


@BOTH
def test_the_network_is_fine_tuned_and_saved_whole(workshop, name, tmp_path):
    source = save_tiny_transformer(tmp_path / "source")
    nlp = workshop.initialize(name, **{"paths.transformer": str(source)})
    (owner,) = [n for _, p in nlp.pipeline for n in p.model.walk() if n.name == "transformer"]
    weights = owner.transformer.encoder.layer[0].output.dense.weight
    before = weights.detach().clone()
    spacy.training.loop.train(nlp)
    assert not weights.equal(before)

    nlp.to_disk(tmp_path / "model")
    shutil.rmtree(source)
    scores = [
        score_table(pipeline.pipe(strip(pipeline, make_docs(pipeline.vocab, 6))))
        for pipeline in (nlp, spacy.load(tmp_path / "model"))
    ]
    assert_allclose(*scores, atol=1e-6)
    needed = " ".join(get_third_party_dependencies(nlp.config)).replace("_", "-")
    assert "spacy-transformers" in needed and "spacy-relshift" in needed


@BOTH
def test_an_unknown_model_is_one_message(workshop, name, tmp_path):
    with pytest.raises(RelshiftError, match="Can't load the transformer") as caught:
        workshop.initialize(name, **{"paths.transformer": str(tmp_path / "missing")})
    assert "\n" not in str(caught.value)


@BOTH
def test_a_missing_extra_is_one_message(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy_transformers", None)
    with pytest.raises(RelshiftError, match=r'pip install "spacy-relshift\[transformers\]"'):
        load_shipped(name)


def test_a_short_window_is_refused(workshop):
    with pytest.raises(RelshiftError, match="window at least 16"):
        workshop.initialize("transformer", **{f"{ENCODER}.window": 2})


def test_the_schedule():
    rates = make_warmup_linear(peak_rate=1.0, warmup_steps=2, total_steps=6)
    assert_allclose(rates, [0.4, 0.7, 1, 0.75, 0.5, 0.25])
    with pytest.raises(RelshiftError, match="max_steps"):
        make_warmup_linear(peak_rate=1.0, warmup_steps=2, total_steps=0)


def test_the_top_layers_are_added_up(workshop, tmp_path):
    source = str(save_tiny_transformer(tmp_path / "source", n_layers=3))

    def read(layers):
        settings = {"paths.transformer": source, f"{ENCODER}.layers": layers}
        nlp = workshop.initialize("transformer", **settings)
        return encode(nlp, make_docs(nlp.vocab, 1)[0])

    top, both, every, more = map(read, (1, 2, 3, 9))
    assert not numpy.allclose(top, both) and not numpy.allclose(both, every)
    assert_allclose(more, every)


def test_the_markers_gradient(workshop):
    nlp = workshop.initialize("transformer", **{f"{ENCODER}.bfloat16": False})
    for module in get_transformer(nlp).transformer.modules():
        module.p = 0.0
    set_dropout_rate(get_model(nlp), 0.0)
    encoder = get_model(nlp).get_ref("encoder")
    inputs = find_candidates(make_docs(nlp.vocab, 4), PairSuggester()).batch.to_input()
    vectors, backprop = encoder.begin_update(inputs)
    backprop(vectors.copy())
    markers = encoder.layers[1]

    def loss():
        return (encoder.predict(inputs).astype("float64") ** 2).sum() / 2

    assert_gradient(loss, markers.get_param("E"), markers.get_grad("E"), step=1e-4)
