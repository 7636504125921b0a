"""Draws memories from messages in the background."""
