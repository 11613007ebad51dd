"""Relation discovery: contexts, representations, clustering and cluster metrics."""

import catalogue

# Name -> function from `Contexts` to a row for each pair. docs/discovery.md says how to add one.
representations = catalogue.create("spacy_relshift", "representations", entry_points=True)
