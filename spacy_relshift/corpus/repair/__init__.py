"""What is mended between a file and a record."""
