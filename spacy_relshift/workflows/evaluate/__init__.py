"""`relshift evaluate`."""

from .command import evaluate

__all__ = ["evaluate"]
