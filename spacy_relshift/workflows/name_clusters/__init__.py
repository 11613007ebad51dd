"""`relshift name-clusters`."""
