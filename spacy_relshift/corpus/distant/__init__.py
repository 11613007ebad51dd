"""Labels from a table of facts."""
