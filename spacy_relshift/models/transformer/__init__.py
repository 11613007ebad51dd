"""Encoders built on a pretrained transformer."""
