"""`relshift extract`."""
