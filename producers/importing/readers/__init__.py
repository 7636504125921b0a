"""Readers of the files that people bring. `formats.read` detects the format; nothing here writes."""
