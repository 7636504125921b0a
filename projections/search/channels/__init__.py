"""The ways in which a query finds a row."""
