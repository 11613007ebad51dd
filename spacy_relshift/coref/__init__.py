"""Ways to group the mentions of a Doc into entities."""
