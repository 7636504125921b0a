"""What the search index holds."""
