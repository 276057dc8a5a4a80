"""Two-player zero-sum games."""
