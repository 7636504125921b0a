"""Fits the model that tells a statement which replaces another from one that is true beside it."""
