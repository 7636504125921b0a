"""Recall, from a request to its hits and their context."""
