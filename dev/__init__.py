"""Real servers on loopback, for development and tests. Not part of the wheel."""
