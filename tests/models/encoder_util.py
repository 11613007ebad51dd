"""Training the shipped configs on a few sentences, with nothing downloaded."""

import string
from pathlib import Path

import numpy
import pytest
import spacy
import torch
from spacy.training.initialize import init_nlp
from spacy.training.loop import train
from spacy.util import load_config

from spacy_relshift.corpus.io.corpora import write_corpus
from tests.util import NAMES, ROOT, TEMPLATES, make_docs

# documents.cfg learns facts, and has tests of its own.
CONFIGS = sorted({path.stem for path in (ROOT / "configs").glob("*.cfg")} - {"documents"})
WORDS = sorted(
    {word for template, _ in TEMPLATES for word in template.split()}
    | {word for names in NAMES.values() for name in names for word in name.split()}
)
ENCODER = "components.relation_extractor.model.encoder"
# Smaller tables make a step quicker, and the schedules are made for thousands of steps.
_SHRUNK = {"rows": 2000, "embed_size": 400, "warmup_steps": 3, "frozen_layers": 0}


def save_corpus(path, n=24):
    write_corpus(make_docs(spacy.blank("en").vocab, n), path)
    return path


def save_vectors(path, width=12):
    nlp = spacy.blank("en")
    rng = numpy.random.default_rng(0)
    for word in WORDS:
        nlp.vocab.set_vector(word, rng.normal(size=width).astype("float32"))
    nlp.to_disk(path)
    return path


def save_tiny_transformer(path, n_layers=1):
    """A BERT with random weights that splits an unknown word into letters."""
    pytest.importorskip("spacy_transformers", reason="needs the transformers extra")
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    pieces = list(dict.fromkeys([*pieces, *(word.lower() for word in WORDS)]))
    path.mkdir()
    (path / "vocab.txt").write_text("\n".join(pieces))
    BertTokenizer.from_pretrained(path, model_max_length=512).save_pretrained(path)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=n_layers, **sizes)
    BertModel(config).save_pretrained(path)
    return path


def save_tiny_entailment(path, labels=("neutral", "ENTAILMENT", "contradiction")):
    """A BERT that has learned to say yes if the premise has a word for the hypothesis' verb."""
    save_tiny_transformer(path)
    from transformers import AutoTokenizer, BertForSequenceClassification

    cues = {"was born in": ("born", "birthplace"), "works for": ("works", "hired")}
    texts = [doc.text for doc in make_docs(spacy.blank("en").vocab, 24)]
    names = [name for group in NAMES.values() for name in group]
    rows = [
        (
            text,
            f"{names[i % 8]} {verb} {names[8 + i % 10]}.",
            any(cue in text for cue in cues[verb]),
        )
        for i, text in enumerate(texts)
        for verb in cues
    ]
    premises, hypotheses, follows = map(list, zip(*rows, strict=True))
    tokenizer = AutoTokenizer.from_pretrained(path)
    inputs = tokenizer(premises, hypotheses, padding=True, return_tensors="pt")
    yes = [label.lower() for label in labels].index("entailment")
    targets = torch.tensor([yes if value else 1 - min(yes, 1) for value in follows])
    network = BertForSequenceClassification.from_pretrained(path, id2label=dict(enumerate(labels)))
    # It sees no names and no positions, so it can't learn them by heart.
    embeddings = network.bert.embeddings.requires_grad_(False)
    embeddings.position_embeddings.weight.zero_()
    embeddings.word_embeddings.weight[tokenizer(" ".join(names))["input_ids"][1:-1]] = 0
    for name, weights in network.named_parameters():
        if ".query." in name or ".key." in name:
            weights.requires_grad_(False).zero_()
    optimizer = torch.optim.Adam(network.parameters(), 0.01, betas=(0.9, 0.9))
    for _ in range(1000):
        optimizer.zero_grad()
        (loss := network(**inputs, labels=targets).loss).backward()
        optimizer.step()
        if loss < 1e-5:
            break
    assert loss < 1e-3
    network.save_pretrained(path)
    return path


class Workshop:
    """Makes the files that configs need, once each."""

    def __init__(self, folder: Path):
        self.folder = folder

    def get(self, name, save):
        path = self.folder / name
        return str(path if path.exists() else save(path))

    def configure(self, name, *, steps=1, seed=0, vectors=False, **overrides):
        path = name if isinstance(name, Path) else ROOT / "configs" / f"{name}.cfg"
        corpus = self.get("corpus.spacy", save_corpus)
        settings = {
            "paths.train": corpus,
            "paths.dev": corpus,
            "system.seed": seed,
            "training.max_steps": steps,
            "training.eval_frequency": steps,
        }
        text = path.read_text()
        if vectors or "include_static_vectors = true" in text:
            settings["paths.vectors"] = self.get("vectors", save_vectors)
        if "${paths.transformer}" in text:
            settings["paths.transformer"] = self.get("transformer", save_tiny_transformer)
            # Its weights are not pretrained.
            settings["training.optimizer.learn_rate.peak_rate"] = 0.003
        config = load_config(path, {**settings, **overrides})
        _shrink(config)
        return config

    def initialize(self, name, **options):
        return init_nlp(self.configure(name, **options))

    def train(self, name, **options):
        """What `spacy train` does, but for saving."""
        return train(self.initialize(name, **options))[0]


def _shrink(section):
    for key, value in section.items():
        if isinstance(value, dict):
            _shrink(value)
        elif key in _SHRUNK:
            section[key] = min(value, _SHRUNK[key])


def get_model(nlp):
    return nlp.get_pipe("relation_extractor").model


def encode(nlp, doc):
    """The encoder's vector for each of a Doc's pairs."""
    return nlp.get_pipe("relation_extractor").encode([doc])[1]


def assert_gradient(loss, values, gradient, step=1e-2):
    """Compare a gradient with finite differences, along random directions."""
    rng = numpy.random.default_rng(0)
    original = values.copy()
    assert gradient.any()
    for _ in range(3):
        # Leaning towards the gradient keeps the difference well above rounding error.
        noise = rng.normal(size=values.shape)
        direction = noise / numpy.linalg.norm(noise) + 2 * gradient / numpy.linalg.norm(gradient)
        direction /= numpy.linalg.norm(direction)
        ends = []
        for sign in (1, -1):
            values[:] = original + sign * step * direction
            ends.append(loss())
        values[:] = original
        expected = (ends[0] - ends[1]) / (2 * step)
        assert (gradient * direction).sum() == pytest.approx(expected, rel=0.03)
