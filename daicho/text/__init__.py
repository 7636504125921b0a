"""Pure functions on English and Japanese text."""
