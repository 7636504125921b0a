"""The files and caches of the read models."""
