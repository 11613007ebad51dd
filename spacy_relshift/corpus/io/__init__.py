"""Reading and writing files."""

from .corpora import read_corpus, write_corpus

__all__ = ["read_corpus", "write_corpus"]
