"""Measurements of quality and speed. See docs/benchmarks.md."""
