"""Callers, roles, API keys, grants and OAuth."""
