"""A masked language model's reading of "Sentence. Head [MASK] tail.", after PromptORE."""

from typing import Any, NamedTuple

import numpy

from ..models.transformer.backend import Backend
from ..models.transformer.loading import Checkpoint
from ..models.transformer.sources import MASKED_MODEL
from .condense import condense, standardise
from .contexts import Contexts
from .features import Count, Features, Size, first_of_each, number

MAX_PIECES = 256
# An entity longer than this is cut, so that the mask always fits.
MAX_ENTITY_CHARS = 100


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
    mask, head, tail = map(standardise, _encode(tokenizer, model, prompts))
    return numpy.hstack([mask, head / 2, tail / 2])[distinct]


def _encode(tokenizer: Any, model: Any, prompts: list[Prompt]) -> numpy.ndarray:
    """(3, n_prompts, width) the vectors of the mask, the head and the tail."""
    limit = min(MAX_PIECES, tokenizer.model_max_length)
    texts = [prompt.text for prompt in prompts]
    inputs = tokenizer(texts, truncation=True, max_length=limit, return_offsets_mapping=True)
    states = numpy.empty((3, len(prompts), model.config.hidden_size), dtype="float32")
    backend = Backend(model, tokenizer, bfloat16=True)
    for group, output in backend.run(inputs["input_ids"], title="Encoding"):
        for index, vectors in zip(
            group, output.last_hidden_state.float().cpu().numpy(), strict=True
        ):
            states[:, index] = _pool(vectors, inputs["offset_mapping"][index], prompts[index])
    return states


def _make_prompt(contexts: Contexts, index: int, mask: str) -> Prompt:
    head, tail = (" ".join(span.text.split())[:MAX_ENTITY_CHARS] for span in contexts.pairs[index])
    text, ranges = " ".join(contexts.sentence(index).text.split()), []
    for part in (head, mask, tail):
        text += f" {part}"
        ranges.append((len(text) - len(part), len(text)))
    return Prompt(f"{text}.", (ranges[1], ranges[0], ranges[2]))


def _pool(vectors: numpy.ndarray, offsets: list[tuple[int, int]], prompt: Prompt) -> numpy.ndarray:
    """(3, width) the mean of the pieces in each of a prompt's ranges."""
    pieces, ranges = numpy.array(offsets), numpy.array(prompt.ranges)[:, None]
    inside = (pieces[:, 1] > ranges[..., 0]) & (pieces[:, 0] < ranges[..., 1])
    return inside @ vectors[: len(pieces)] / inside.sum(axis=1, keepdims=True).clip(min=1)


def _load(encoder: str) -> tuple[Any, Any]:
    # The prompt is at the end, so a long text must lose its start.
    settings = {"truncation_side": "left"}
    checkpoint = Checkpoint(encoder, "masked language model", tokenizer_config=settings)
    with checkpoint.explaining():
        if checkpoint.tokenizer.mask_token is None:
            raise ValueError("It has no mask token.")
    return checkpoint.tokenizer, checkpoint.load_network().base_model
