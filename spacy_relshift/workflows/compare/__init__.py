"""`relshift compare`."""

from .command import compare

__all__ = ["compare"]
