"""The adjuster's samples, fits and settings."""
