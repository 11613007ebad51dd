"""`relshift discover`."""
