"""Consolidation: fewer memories that say all the same things."""
