"""Finds damage to the read models, and keeps what was damaged."""
