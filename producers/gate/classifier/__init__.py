"""Judges guesses and sensitive text by their meaning. `python -m dev.screening.fit` makes its weights."""
