"""`relshift evaluate`."""
