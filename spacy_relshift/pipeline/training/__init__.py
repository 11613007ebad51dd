"""What training reads from Examples."""
