"""The other memory systems that a migration can read."""
