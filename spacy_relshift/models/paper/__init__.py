"""The per-pair and feature models of Ye et al. (2019)."""
