"""`relshift discover`."""

from .command import discover

__all__ = ["discover"]
