"""The one way that a Hugging Face model is loaded, and its use in spacy-transformers' layers."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from textwrap import shorten
from typing import Any

import torch
from spacy.language import Language
from spacy.util import SimpleFrozenDict, registry
from thinc.api import Model, get_torch_default_device

from ...errors import RelshiftError, import_extra
from .backend import ONE_PASS_AT_A_TIME, keep_float32
from .sources import REVISIONS, is_downloaded, note_source

_CLASSES = {
    "transformer": "AutoModel",
    "entailment model": "AutoModelForSequenceClassification",
    "masked language model": "AutoModelForMaskedLM",
    "token classifier": "AutoModelForTokenClassification",
}
# Given no tokenizer's files, transformers makes one up from the special pieces and a few more.
_MIN_PIECES = 10


class Checkpoint:
    """A model's config and tokenizer, and on request its weights. Only safetensors are read, and
    no code that comes with the model is run."""

    def __init__(
        self,
        name: str | Path,
        kind: str = "transformer",
        *,
        tokenizer_config: Mapping[str, Any] = SimpleFrozenDict(),
        transformer_config: Mapping[str, Any] = SimpleFrozenDict(),
    ) -> None:
        """
        name (str | Path): A Hugging Face name or a folder.
        kind (str): What the model is for, such as "entailment model" or "token classifier".
        tokenizer_config (Mapping), transformer_config (Mapping): Settings for `from_pretrained`.
        """
        transformers = import_extra("transformers", "transformers")
        self.name, self.kind = str(name), kind
        self.revision = transformer_config.get("revision", REVISIONS.get(self.name))
        self._class = getattr(transformers, _CLASSES[kind])
        self._options = {"revision": self.revision or "main", "trust_remote_code": False}
        # Offline, transformers would retry for minutes to learn that there are no further files.
        self._options["local_files_only"] = is_downloaded(self.name, self.revision)
        with self.explaining():
            self.config = transformers.AutoConfig.from_pretrained(
                self.name, **{**transformer_config, **self._options}
            )
        with self.explaining("It has no tokenizer that can be read. "):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.name, **{**tokenizer_config, **self._options}
            )
            if len(self.tokenizer) - len(self.tokenizer.get_added_vocab()) < _MIN_PIECES:
                raise ValueError("Add its own with tokenizer.save_pretrained(folder).")

    def load_network(self) -> Any:
        """RETURNS (PreTrainedModel): The network in float32, on the current device."""
        # transformers patches its classes while it loads, and two threads would leave them patched.
        with ONE_PASS_AT_A_TIME, quietly(), self.explaining():
            self._require_safetensors()
            options = {"use_safetensors": True, "output_loading_info": True, **self._options}
            network, info = self._class.from_pretrained(self.name, config=self.config, **options)
            # transformers would fill these in at random.
            if missing := [key for key in info["missing_keys"] if self._reads(network, key)]:
                raise ValueError(f"It has no weights for {min(missing)}.")
        keep_float32(network)
        return network.to(get_torch_default_device())

    def _require_safetensors(self) -> None:
        """For a model that has none, transformers would ask a service to convert it, or load a
        pull request that the model's owner has not merged."""
        from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file

        # A config can name another file to be read, even a pickled one.
        vars(self.config).pop("transformers_weights", None)
        try:
            cached_file(self.name, SAFE_WEIGHTS_NAME, revision=self._options["revision"])
        except OSError as error:
            try:
                cached_file(self.name, SAFE_WEIGHTS_INDEX_NAME, revision=self._options["revision"])
            except OSError:
                advice = "If it has only .bin weights, save it again with save_pretrained."
                raise OSError(f"{advice} {error}") from None

    def _reads(self, network: Any, key: str) -> bool:
        """A bare encoder's pooler is never read, and nor is a masked language model's head."""
        if self.kind == "masked language model":
            return key.startswith(f"{network.base_model_prefix}.")
        return not (self.kind == "transformer" and key.startswith("pooler."))

    @contextmanager
    def explaining(self, cause: str = "") -> Iterator[None]:
        """A download, a config and a file of weights each fail with errors of their own."""
        try:
            yield
        except Exception as error:
            reason = cause + shorten(str(error), 250)
            raise RelshiftError(
                f"Can't load the {self.kind} '{self.name}'. Give a Hugging Face name, or a folder "
                f"with a config, a tokenizer and safetensors weights. The cause: {reason}"
            ) from None


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' list of unused weights, and its bars for reading and writing files. The
    bar of a download is not among those."""
    from transformers import logging

    # Version 4 has no such hook, and no such bars.
    set_hook: Any = getattr(logging, "set_tqdm_hook", lambda hook: None)
    level = logging.get_verbosity()
    hook = set_hook(lambda make, args, options: make(*args, **{**options, "disable": True}))
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        set_hook(hook)


@registry.callbacks("spacy-relshift.require_transformers.v1")
def make_extra_check() -> Callable[[type[Language]], type[Language]]:
    """For [nlp.before_creation]: name the missing extra before spaCy misses its functions."""
    return _require_extra


@registry.callbacks("spacy-relshift.load_transformers.v1")
def make_transformer_loader() -> Callable[[Language], Language]:
    """For [initialize.before_init]: load each pretrained model, or say why it can't be."""
    return _load_all


def _require_extra(language: type[Language]) -> type[Language]:
    import_extra("spacy_transformers", "transformers")
    return language


def _load_all(nlp: Language) -> Language:
    for _, pipe in nlp.pipeline:
        load_transformers(getattr(pipe, "model", None))
    add_requirement(nlp)
    return nlp


def add_requirement(nlp: Language) -> None:
    """Have `spacy package` list a transformers that can read what the installed one saves. Version
    4 can't load some tokenizers that 5 has saved, such as DeBERTa's and XLM-RoBERTa's."""
    try:
        major = version("transformers").partition(".")[0]
    except PackageNotFoundError:
        # Loading the model will say how to install it.
        return
    needed = f"transformers>={'4.45' if major == '4' else major}"
    others = [r for r in nlp.meta.get("requirements", ()) if not r.startswith("transformers>=")]
    nlp.meta["requirements"] = sorted([*others, needed])


def find_transformers(model: Any) -> list[Any]:
    """RETURNS (list[TransformerModel]): spacy-transformers' layers in a component's model."""
    layers = model.walk() if isinstance(model, Model) else ()
    return [layer for layer in layers if "has_transformer" in layer.attrs]


@contextmanager
def keeping_precision(model: Model) -> Iterator[None]:
    """For loading a model. Thinc would put the saved `bfloat16` in place of the config's."""
    kept = [(layer, layer.attrs["bfloat16"]) for layer in model.walk() if "bfloat16" in layer.attrs]
    yield
    for layer, bfloat16 in kept:
        layer.attrs["bfloat16"] = bfloat16


def lock_transformers(model: Any) -> None:
    """Thinc turns a network's dropout back on after each pass, while another thread may be in the
    middle of its own."""
    for layer in find_transformers(model):
        layer.replace_callbacks(_forward_in_turn, init=layer.init)


def _forward_in_turn(layer: Any, docs: Any, is_train: bool) -> Any:
    from spacy_transformers.layers.transformer_model import forward

    with ONE_PASS_AT_A_TIME:
        return forward(layer, docs, is_train)


def load_transformers(model: Any) -> None:
    """Give pretrained weights to each transformer in a model that has none yet."""
    for layer in find_transformers(model):
        if not layer.attrs["has_transformer"]:
            _load(layer)


def _load(layer: Any) -> None:
    from spacy_transformers.data_classes import HFObjects

    checkpoint = Checkpoint(
        layer.attrs["name"],
        tokenizer_config=layer._init_tokenizer_config,
        transformer_config={**layer._init_transformer_config, "return_dict": True},
    )
    tokenizer, network = checkpoint.tokenizer, checkpoint.load_network()
    with checkpoint.explaining(), torch.no_grad():
        # This fails for a model that is no encoder.
        network(**tokenizer(["a"], padding=True, return_tensors="pt").to(network.device))
    note_source(network, checkpoint.name, checkpoint.revision)
    vocab_file = getattr(tokenizer, "vocab_file", None)
    vocab = Path(vocab_file).read_bytes() if vocab_file else b""
    layer.attrs["set_transformer"](layer, HFObjects(tokenizer, network, vocab))


def check_transformer(transformer: Any, layers: int, window: int) -> None:
    if "has_transformer" not in transformer.attrs:
        raise RelshiftError(
            "This encoder needs a spacy-transformers.TransformerModel of its own. To listen to a "
            "shared transformer, start from transformer_listener.cfg."
        )
    if layers < 1 or window < 16:
        raise RelshiftError("layers must be positive, and window at least 16.")
