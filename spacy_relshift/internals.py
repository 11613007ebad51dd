"""All that leans on private parts of spaCy, transformers and PyTorch.

tests/test_internals.py has a test for each item, which fails when the library changes.
"""

import inspect
import sys
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from spacy.language import Language, _apply_pipes
from spacy.tokens import Doc
from spacy.util import _pipe

from .doc.alignment import WHOLE_DOC

# Commands that run no model import this module too, so each function imports PyTorch itself.
if TYPE_CHECKING:
    import torch
    from torch import Tensor

_HOOKED = "_output_capturing_hooks_installed"
_SOURCE = Language.create_pipe_from_source.__code__
_CALL, _PIPE_ALL, _PIPE_ONE, _WORKER = (
    inspect.unwrap(function).__code__
    for function in (Language.__call__, Language.pipe, _pipe, _apply_pipes)
)


class ResumeHook:
    """Has `nlp.resume_training` call a component's `on_resume`. Assigning the attribute below is
    the only sign of it that a component gets."""

    on_resume: Callable[[], None]
    _rehearsal_model = property(lambda self: None, lambda self, _: self.on_resume())


class AddedHook:
    """Has `nlp.add_pipe` call a component's `on_added`, once the pipeline holds its config. The
    only sign of that is that the component's name is assigned again."""

    on_added: Callable[[], None]

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, value: str) -> None:
        is_new, self._name = not hasattr(self, "_name"), value
        if not is_new:
            self.on_added()


class SourcedHook:
    """Has `nlp.add_pipe(name, source=other)` call a component's `on_sourced` with both pipelines.
    They are the arguments of spaCy's call that assigns the component's name."""

    on_sourced: Callable[[Language, Language], None]

    # A property would hide the name from spaCy's compiled methods.
    def __setattr__(self, key: str, value: Any) -> None:
        super().__setattr__(key, value)
        if key == "name" and (frame := sys._getframe(1)).f_code is _SOURCE:
            self.on_sourced(frame.f_locals["self"], frame.f_locals["source"])


def find_run() -> tuple[Any, list[str], list[str]]:
    """Find the pipeline that has called the component that asks.

    spaCy tells a component nothing of it, and a sourced one belongs to two pipelines at once. So
    this reads the arguments of spaCy's own calls, in this thread, and changes nothing.

    RETURNS (tuple): The pipeline or None, and the names of those that run before it and after it.
    """
    frame, name = inspect.currentframe(), None
    while frame := frame and frame.f_back:
        if frame.f_code is _PIPE_ONE:
            name = name or frame.f_locals["name"]
            continue
        if frame.f_code is _CALL or frame.f_code is _PIPE_ALL:
            local = frame.f_locals
            nlp, name = local["self"], name or local.get("name")
            names = [other for other in nlp.pipe_names if other not in local["disable"]]
        elif frame.f_code is _WORKER:
            nlp = frame.f_locals["ensure_doc"].__self__
            names = [pipe.keywords["name"] for pipe in frame.f_locals["pipes"]]
        else:
            continue
        if name in names:
            return nlp, names[: names.index(name)], names[names.index(name) + 1 :]
    return None, [], []


def slice_doc(doc: Doc, ranges: Iterable[tuple[int, int]]) -> list[Doc]:
    """`Span.as_doc` for many ranges. Left to itself, it reads the whole Doc again for each."""
    attrs = [*doc._get_array_attrs()]
    shared: dict[str, Any] = {"array_head": attrs, "array": doc.to_array(attrs)}
    return [doc[start:end].as_doc(**shared) for start, end in ranges]


def replace_tokens(doc: Doc, words: list[str], spaces: list[bool]) -> Doc:
    """Give a Doc other tokens for the same text, with no annotation. The retokenizer would move
    all of the Doc's tokens once for each that it splits.

    RETURNS (Doc): A copy of the Doc as it was, without its `user_data`.
    """
    kept, memory = {name: getattr(doc, name) for name in ("user_data", *WHOLE_DOC)}, doc.mem
    # `Doc.copy` would copy these too, and fail on a Span among them.
    doc.user_data, doc.user_hooks, doc.user_token_hooks, doc.user_span_hooks = {}, {}, {}, {}
    old = doc.copy()
    Doc.__init__(doc, doc.vocab, words=words, spaces=spaces)
    # A Token that the user holds points into it.
    doc.mem.own_pyref(memory)
    for name, value in kept.items():
        setattr(doc, name, value)
    return old


class _EmptyWhenPickled(OrderedDict):
    def __reduce__(self) -> tuple[Any, ...]:
        return OrderedDict, ()


def keep_picklable(network: Any) -> None:
    """To give hidden states, transformers hooks closures onto the layers, and flags that it has.
    A pickled copy gets neither the hooks nor the flag, so it is hooked afresh."""
    if getattr(network, _HOOKED, False) is True:
        for module in network.modules():
            module._forward_hooks = _EmptyWhenPickled(module._forward_hooks)
            if getattr(module, _HOOKED, False):
                setattr(module, _HOOKED, _EmptyWhenPickled(hooked=True))


def supports_bfloat16(device: "torch.device") -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    import torch

    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def supports_int8(device: "torch.device") -> bool:
    """Whether oneDNN has fast products of 8-bit integers, as on x86 with AVX2. On Arm it may fall
    back on its reference code, and Apple's processors have a matrix unit for float32."""
    import torch

    return (
        device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        and torch.backends.mkldnn.is_available()
        and hasattr(torch.ops.onednn, "qlinear_pointwise")
    )


def pack_int8_product(weights: "Tensor", steps: "Tensor") -> "Callable[[Tensor], Tensor]":
    """Use the operators that `torch.compile` does. PyTorch's quantized tensors are deprecated, and
    `torch._int_mm` is thirty times slower than float32 without AVX-512.

    weights (Tensor): (n_out, n_in) int8.
    steps (Tensor): (n_out,) what 1 stands for in each row.
    RETURNS (Callable): Takes (..., n_in) uint8 to (..., n_out) float32.
    """
    import torch

    packed = torch.ops.onednn.qlinear_prepack(weights, None)
    zeros = torch.zeros(len(steps), dtype=torch.int64)
    settings: Any = (1.0, 0, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], "")
    return lambda values: torch.ops.onednn.qlinear_pointwise.default(values, *settings)
