"""`relshift name-clusters`."""

from .command import name_clusters

__all__ = ["name_clusters"]
