"""The extractors that need only descriptions of relations."""
