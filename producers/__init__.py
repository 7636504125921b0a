"""All that decides and appends."""
