"""A masked language model's reading of "Sentence. Head [MASK] tail.", after PromptORE."""

from typing import Any, NamedTuple

import numpy
import torch

from ..models.transformer.loading import Checkpoint
from ..models.transformer.network import autocast
from ..models.transformer.sources import MASKED_MODEL
from ..progress import progress
from .condense import condense, standardise
from .contexts import Contexts
from .features import Count, Features, Size, first_of_each, number

MAX_PIECES = 256
# An entity longer than this is cut, so that the mask always fits.
MAX_ENTITY_CHARS = 100
BATCH_SIZE = 32


class Prompt(NamedTuple):
    """A text, and the character ranges in it of the mask, the head and the tail."""

    text: str
    ranges: tuple[tuple[int, int], ...]


def transformer(
    contexts: Contexts,
    *,
    encoder: str = MASKED_MODEL,
    seed: int = 0,
    dimensions: Size = 32,
    neighbours: Count = 20,
) -> Features:
    """Represent a pair by the last layer's vectors at the mask and at the entities beside it."""
    rows = read_prompts(contexts, encoder)
    return condense(rows, dimensions=dimensions, neighbours=neighbours, seed=seed)


def read_prompts(contexts: Contexts, encoder: str) -> numpy.ndarray:
    """Run the model once for each distinct prompt.

    RETURNS (numpy.ndarray): For each pair, the mask's vector and, at half weight, the entities'.
    """
    tokenizer, model = _load(encoder)
    prompts = [_make_prompt(contexts, i, tokenizer.mask_token) for i in range(len(contexts.pairs))]
    distinct = number(prompts)
    prompts = [prompts[i] for i in first_of_each(distinct)]
    order = numpy.argsort([len(prompt.text) for prompt in prompts], kind="stable")
    batches = [order[start : start + BATCH_SIZE] for start in range(0, len(order), BATCH_SIZE)]
    states = numpy.empty((3, len(prompts), model.config.hidden_size), dtype="float32")
    for batch in progress(batches, "Encoding", unit="batches"):
        states[:, batch] = _encode(tokenizer, model, [prompts[i] for i in batch])
    mask, head, tail = map(standardise, states)
    return numpy.hstack([mask, head / 2, tail / 2])[distinct]


def _make_prompt(contexts: Contexts, index: int, mask: str) -> Prompt:
    head, tail = (" ".join(span.text.split())[:MAX_ENTITY_CHARS] for span in contexts.pairs[index])
    text, ranges = " ".join(contexts.sentence(index).text.split()), []
    for part in (head, mask, tail):
        text += f" {part}"
        ranges.append((len(text) - len(part), len(text)))
    return Prompt(f"{text}.", (ranges[1], ranges[0], ranges[2]))


@torch.inference_mode()
def _encode(tokenizer: Any, model: Any, prompts: list[Prompt]) -> numpy.ndarray:
    inputs = tokenizer(
        [prompt.text for prompt in prompts],
        padding=True,
        truncation=True,
        max_length=min(MAX_PIECES, tokenizer.model_max_length),
        return_offsets_mapping=True,
        return_tensors="pt",
    )
    pieces = inputs.pop("offset_mapping")[:, None]
    ranges = torch.tensor([prompt.ranges for prompt in prompts])[:, :, None]
    inside = ((pieces[..., 1] > ranges[..., 0]) & (pieces[..., 0] < ranges[..., 1])).float()
    with autocast(model.device, bfloat16=True):
        states = model(**inputs.to(model.device)).last_hidden_state.float().cpu()
    return (inside @ states / inside.sum(dim=2, keepdim=True).clamp(min=1)).transpose(0, 1).numpy()


def _load(encoder: str) -> tuple[Any, Any]:
    # The prompt is at the end, so a long text must lose its start.
    settings = {"truncation_side": "left"}
    checkpoint = Checkpoint(encoder, "masked language model", tokenizer_config=settings)
    with checkpoint.explaining():
        if checkpoint.tokenizer.mask_token is None:
            raise ValueError("It has no mask token.")
    return checkpoint.tokenizer, checkpoint.load_network().base_model
