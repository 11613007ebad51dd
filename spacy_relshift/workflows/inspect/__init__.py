"""`relshift inspect`."""
