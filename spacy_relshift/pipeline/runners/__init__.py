"""How an extractor runs and trains its model: on given mentions, or on those that it finds."""
