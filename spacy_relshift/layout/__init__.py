"""Showing the components of a pipeline a text without its layout."""
