"""`relshift extract`."""

from .command import extract

__all__ = ["extract"]
