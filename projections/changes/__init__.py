"""Finds the later statements that appear to change earlier ones."""
