"""What a candidate is: two mentions, or two entities."""
