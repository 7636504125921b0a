"""What the write gate judges in a text: guesses, secrets and sensitivity."""
