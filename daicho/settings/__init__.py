"""Settings, by group."""
