"""A pipeline in place of the LLM extractors of frameworks that build graphs."""
