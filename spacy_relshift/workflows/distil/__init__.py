"""`relshift distil`."""

from .command import Distillation, distil

__all__ = ["Distillation", "distil"]
