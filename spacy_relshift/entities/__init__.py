"""The components that find entities, merge them and fit them to annotations."""
