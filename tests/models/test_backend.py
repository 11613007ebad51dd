"""The one backend gives what transformers' own forward passes do."""

import pickle
from types import SimpleNamespace

import numpy
import pytest
import torch

from spacy_relshift.models.transformer.backend import Backend
from spacy_relshift.models.transformer.deberta import LeanDeberta, _index_distances, streamline

TOKENIZER = SimpleNamespace(pad_token_id=0)


def make_deberta(kind, **settings):
    transformers = pytest.importorskip("transformers", reason="needs the transformers extra")
    config = transformers.DebertaV2Config(
        **{"vocab_size": 20, "hidden_size": 16, "intermediate_size": 16, "pooler_hidden_size": 16},
        **{"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5},
        **{"relative_attention": True, "position_buckets": 32, "pos_att_type": ["p2c", "c2p"]},
        **{"share_att_key": True, "hidden_dropout_prob": 0.0, **settings},
    )
    torch.manual_seed(0)
    return getattr(transformers, f"DebertaV2{kind}")(config).eval()


@pytest.mark.parametrize("kind", ["Model", "ForSequenceClassification", "ForTokenClassification"])
@pytest.mark.parametrize("share_att_key", [True, False])
def test_rows_of_any_length_get_the_networks_own_output(kind, share_att_key):
    network = make_deberta(kind, share_att_key=share_att_key)
    assert (streamline(network) is not network) == share_att_key
    rows = [torch.randint(1, 20, (length,)).tolist() for length in (3, 70, 15, 16, 66, 200)]
    seen = []
    for group, output in Backend(network, TOKENIZER).run(rows):
        for number, found in zip(group, output[0], strict=True):
            expected = network(torch.tensor([rows[number]]))[0][0]
            assert torch.allclose(found[: len(expected)], expected, atol=1e-3)
            seen.append(number)
    assert sorted(seen) == list(range(len(rows)))
    # Another thread may be saving the network.
    assert not isinstance(pickle.loads(pickle.dumps(network)).base_model, LeanDeberta)


def test_deberta_gets_the_gradients_of_its_own_forward_pass():
    network, ids = make_deberta("Model"), torch.randint(1, 20, (1, 40))
    weights = list(network.encoder.parameters())
    expected = torch.autograd.grad(network(ids)[0][..., 0].sum(), weights)
    ((_, output),) = Backend(network, TOKENIZER, is_train=True).run(ids.tolist())
    found = torch.autograd.grad(output[0][..., 0].sum(), weights)
    assert all(torch.allclose(a, b, atol=2e-3) for a, b in zip(found, expected, strict=True))


def test_few_positions_keep_the_near_distances_exact():
    pytest.importorskip("transformers", reason="needs the transformers extra")
    (few, index), (every, exact) = (_index_distances(512, n, 256, 512) for n in (61, 0))
    assert len(few) == 61
    assert numpy.array_equal(few[index[100, 88:113]], every[exact[100, 88:113]])
    assert (numpy.diff(few[index[100]]) <= 0).all()
