"""Putting pipelines together from their parts, and fitting borrowed entities to annotations."""
