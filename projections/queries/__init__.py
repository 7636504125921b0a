"""What is read from the read models."""
