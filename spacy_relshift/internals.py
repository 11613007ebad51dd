"""All that leans on private parts of spaCy, transformers and PyTorch.

tests/test_internals.py has a test for each item, which fails when the library changes.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple
from weakref import WeakKeyDictionary

import torch
from spacy.language import Language
from spacy.tokens import Doc

from .doc.alignment import WHOLE_DOC
from .doc.arguments import SPANS_KEY, get_arguments, has_arguments

_HOOKED = "_output_capturing_hooks_installed"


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


class Arrival(NamedTuple):
    """
    entities (list | None): The start, end and type of each, if the Doc had them set.
    text (str | None): The string that the Doc was made from, which `Doc.text` is slow to give.
    """

    nlp: Language
    entities: list[tuple[int, int, str]] | None
    text: str | None = None


class Arrivals:
    """Knows which pipeline a Doc is going through, and how it came in.

    A Doc that a ruler has been through looks just like one whose entities a user has set, and
    spaCy tells a component neither. All input passes through `Language._ensure_doc`, so the first
    of these objects wraps that. The wrapper changes no Doc.
    """

    _by_doc: ClassVar[WeakKeyDictionary[Doc, Arrival]] = WeakKeyDictionary()
    _ensure_doc = staticmethod(Language._ensure_doc)

    def __init__(self) -> None:
        Language._ensure_doc = Arrivals._note  # type: ignore[assignment, method-assign]

    def __reduce__(self) -> tuple[Any, ...]:
        return Arrivals, ()

    def get(self, doc: Doc) -> Arrival | None:
        """None if the Doc was handed straight to a component."""
        return self._by_doc.get(doc)

    def set(self, doc: Doc, arrival: Arrival) -> None:
        """Note a Doc that goes on through a pipeline in place of the one that came in."""
        self._by_doc[doc] = arrival

    @staticmethod
    def _note(nlp: Language, doc_like: Any) -> Doc:
        doc, entities = Arrivals._ensure_doc(nlp, doc_like), None
        if not isinstance(doc_like, str) and has_arguments(doc, SPANS_KEY):
            entities = [(span.start, span.end, span.label_) for span in get_arguments(doc)]
        text = doc_like if isinstance(doc_like, str) else None
        Arrivals._by_doc[doc] = Arrival(nlp, entities, text)
        return doc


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


def supports_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
