"""The annotation formats that `convert` reads, one in each module."""
