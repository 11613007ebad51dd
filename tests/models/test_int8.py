"""Predicting in 8 bits: close to float32, the same in any batch, and never with stale weights."""

import gc
import pickle

import numpy
import pytest
import torch

from spacy_relshift.internals import supports_int8
from spacy_relshift.models.transformer import backend
from spacy_relshift.models.transformer.backend import Backend
from spacy_relshift.models.transformer.int8 import Int8Linear, pad_rows

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
pytestmark = pytest.mark.skipif(not supports_int8(torch.device("cpu")), reason="needs AVX2")

DEBERTA = {
    **{"relative_attention": True, "position_buckets": 32, "pos_att_type": ["p2c", "c2p"]},
    **{"share_att_key": True, "pooler_hidden_size": 256, "max_position_embeddings": 64},
    "position_biased_input": False,
}
ROWS = [numpy.random.default_rng(n).integers(1, 50, n) for n in (3, 70, 15, 15, 16, 1, 130)]


class Tokenizer:
    pad_token_id = 0

    def __call__(self, text):
        return {"input_ids": [1 + ord(letter) % 49 for letter in text]}


def make_network(name):
    kind = getattr(transformers, name)
    sizes = {"vocab_size": 50, "hidden_size": 256, "intermediate_size": 256}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.08}
    torch.manual_seed(0)
    return kind(kind.config_class(**sizes, **(DEBERTA if "Deberta" in name else {})))


def predict(network, rows=ROWS, bfloat16=True, **settings):
    found = {}
    for group, output in Backend(network, Tokenizer(), bfloat16, **settings).run(rows):
        for number, values in zip(group, output[0], strict=True):
            found[number] = values[: len(rows[number])] if values.dim() > 1 else values[None]
    return torch.cat([found[number] for number in range(len(rows))])


def get_error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(
    ("name", "positions"),
    [
        ("DebertaV2Model", 0),
        ("DebertaV2Model", 9),
        ("DebertaV2ForSequenceClassification", 0),
        ("DebertaV2ForTokenClassification", 0),
        ("BertModel", 0),
        ("BertForTokenClassification", 0),
    ],
)
def test_the_output_is_near_float32_and_the_same_in_any_batch(name, positions):
    network = make_network(name)
    exact = predict(network, bfloat16=False, positions=positions)
    found = predict(network, positions=positions)
    assert 1e-3 < get_error(found, exact) < 0.08
    alone = torch.cat([predict(network, [row], positions=positions) for row in ROWS])
    assert get_error(alone, found) < 1e-5
    assert torch.equal(predict(network, bfloat16=False, positions=positions), exact)


@pytest.mark.parametrize("name", ["DebertaV2Model", "BertModel"])
def test_the_twin_follows_the_weights_and_is_not_kept_with_them(name):
    network = make_network(name)
    before, twin = predict(network), backend._TWINS[network][-1]
    list(Backend(network, Tokenizer(), True).run(ROWS, output_hidden_states=True))
    assert backend._TWINS[network][-1] is twin
    assert torch.equal(predict(pickle.loads(pickle.dumps(network))), before)
    # As Thinc's optimizer does, unseen by PyTorch.
    network.encoder.layer[1].output.dense.weight.detach().numpy()[:] *= -1
    assert get_error(predict(network), before) > 0.3
    assert get_error(predict(network), predict(network, bfloat16=False)) < 0.08
    gc.collect()
    n_twins = len(backend._TWINS)
    del network
    gc.collect()
    assert len(backend._TWINS) == n_twins - 1


@torch.no_grad()
def test_the_largest_products_do_not_saturate():
    layer, rows = torch.nn.Linear(256, 256, bias=False), torch.ones(3, 256)
    layer.weight.fill_(1)
    rows[1], rows[2] = -5, 0
    sample = torch.stack([rows[0], -rows[0]])
    assert torch.allclose(Int8Linear(sample, layer)(rows), layer(rows), rtol=0.02)


@torch.no_grad()
def test_a_large_channel_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(256, 256), torch.randn(80, 256)
    rows[:, 7] += 500
    errors = Int8Linear(rows[:40], layer)(rows[40:]) - layer(rows[40:])
    assert errors.std() < 0.02


def test_rows_are_padded_to_few_shapes():
    sizes = {n: len(pad_rows(torch.empty(n, 1))) for n in range(1, 1025)}
    assert len(set(sizes.values())) <= 80
    assert all(n <= size <= max(n + 3, n * 17 / 16) for n, size in sizes.items())
