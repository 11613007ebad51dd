"""`relshift train`."""
