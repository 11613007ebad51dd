"""Pretrained checkpoints that are unlike BERT in float32."""

import numpy
import pytest
import spacy
import torch
from spacy.tokens import Doc

from spacy_relshift.errors import RelshiftError
from spacy_relshift.models.batch import PairBatch
from spacy_relshift.models.transformer.loading import Checkpoint
from spacy_relshift.models.transformer.pieces import split_text, split_words
from tests.models.encoder_util import save_tiny_transformer
from tests.util import make_docs, score_table, strip

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")


def predict(nlp):
    return score_table(nlp.pipe(strip(nlp, make_docs(nlp.vocab, 6))))


@pytest.mark.parametrize("kind", ["float16", "bfloat16", "xlnet"])
def test_it_trains_saves_and_predicts(workshop, tmp_path, kind):
    path = save_tiny_transformer(tmp_path / "encoder")
    network = transformers.AutoModel.from_pretrained(path)
    if kind == "xlnet":
        sizes = {"d_model": 16, "d_inner": 16, "n_head": 2, "n_layer": 1}
        config = transformers.XLNetConfig(vocab_size=network.config.vocab_size, **sizes)
        transformers.XLNetModel(config).save_pretrained(path)
    else:
        network.to(getattr(torch, kind)).save_pretrained(path)
    nlp = workshop.train("transformer", steps=2, **{"paths.transformer": str(path)})
    nlp.to_disk(tmp_path / "model")
    assert numpy.allclose(predict(spacy.load(tmp_path / "model")), predict(nlp), atol=1e-5)


def test_unused_weights_pass_in_silence_and_missing_ones_are_refused(tmp_path, capfd):
    path = save_tiny_transformer(tmp_path / "encoder", n_layers=2)
    capfd.readouterr()
    Checkpoint(path, transformer_config={"num_hidden_layers": 1}).load_network()
    assert capfd.readouterr() == ("", "")
    with pytest.raises(RelshiftError, match=r"no weights for classifier\.bias"):
        Checkpoint(path, "token classifier").load_network()


def test_sentencepiece_gets_the_pieces_of_the_whole_text(blank):
    from tokenizers import Tokenizer, models, pre_tokenizers

    pieces = ["<unk>", "▁", "▁北京", "大学", "在", "北京", *"北京大学"]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>")
    doc = Doc(blank.vocab, words=list("北京大学在北京"), spaces=[False] * 7)
    passage = (
        PairBatch([doc], numpy.array([[0, 1]]), None, None),
        numpy.array([0]),
        numpy.array([7]),
    )
    found = split_text(*passage, tokenizer)
    assert tokenizer.convert_ids_to_tokens(found.ids.tolist()) == ["▁北京", "大学", "在", "北京"]
    assert found.firsts.tolist() == [0, 0, 1, 1, 2, 3, 3]
    assert len(split_words(*passage, tokenizer).ids) == 14


def test_only_safetensors_are_asked_for_whether_whole_or_in_shards(tmp_path):
    path = save_tiny_transformer(tmp_path / "encoder")
    network = Checkpoint(path).load_network()
    (path / "model.safetensors").unlink()
    torch.save(network.state_dict(), path / "pytorch_model.bin")
    with pytest.raises(RelshiftError, match=r"only \.bin weights"):
        Checkpoint(path).load_network()
    network.save_pretrained(path, max_shard_size="10KB")
    assert not (path / "model.safetensors").exists()
    assert Checkpoint(path).load_network().num_parameters() == network.num_parameters()
