"""What is held in memory for one identity."""
