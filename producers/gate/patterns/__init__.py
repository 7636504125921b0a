"""Finds what has a shape: card numbers, keys, addresses, and secrets that a sentence names."""
