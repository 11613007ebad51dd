"""Comparing predictions with annotations: matches, scores and the causes of errors."""
