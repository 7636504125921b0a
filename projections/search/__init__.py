"""Ranking within one identity: an index in memory, with no I/O, clock or model."""
