"""Scores, fading and consolidation as time passes."""
