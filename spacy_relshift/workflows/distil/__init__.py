"""`relshift distil`."""

from .command import distil

__all__ = ["distil"]
