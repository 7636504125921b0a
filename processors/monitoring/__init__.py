"""A node's status and metrics."""
