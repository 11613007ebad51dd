"""What fine-tuning changed in a pretrained network, rounded to a few bits a weight."""

import zlib
from pathlib import Path
from typing import Any

import numpy
import torch

from ..errors import RelshiftError

# The size of a rounding step, as a share of a row's typical change.
_STEP = 0.4
_CHECKSUM = "checksum"


def save_change(pretrained: Any, tuned: Any, path: Path) -> None:
    """Each row gets a step and whole numbers of them, which compress to about 3.5 bits."""
    arrays: dict[str, Any] = {_CHECKSUM: _sum_up(pretrained)}
    before = dict(pretrained.named_parameters())
    for name, weights in tuned.named_parameters():
        if (change := (weights - before[name]).numpy(force=True)).any():
            steps = _STEP * numpy.sqrt((change**2).mean(axis=-1, keepdims=True)).clip(min=1e-12)
            arrays[name] = (change / steps).round().clip(-127, 127).astype("int8")
            arrays[f"{name}.steps"] = steps
    numpy.savez_compressed(path, **arrays)


def apply_change(network: Any, path: Path, source: str) -> None:
    """source (str): Where the network came from, for the error if it is another one."""
    with numpy.load(path, allow_pickle=False) as arrays, torch.no_grad():
        if _sum_up(network) != arrays[_CHECKSUM]:
            raise RelshiftError(
                f"The weights of '{source}' are not those that the ready model was trained on. "
                "If that is a download, remove it from the Hugging Face cache and load again."
            )
        for name, weights in network.named_parameters():
            if name in arrays:
                change = arrays[name] * arrays[f"{name}.steps"]
                weights += torch.from_numpy(change).to(weights.device)


def _sum_up(network: Any) -> int:
    checksum = 0
    for _, weights in sorted(network.named_parameters(), key=lambda item: item[0]):
        checksum = zlib.crc32(weights.contiguous().numpy(force=True), checksum)
    return checksum
