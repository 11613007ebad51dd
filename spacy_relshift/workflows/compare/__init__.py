"""`relshift compare`."""
