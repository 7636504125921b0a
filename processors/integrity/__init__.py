"""Checkpoints, verification, repair and replay."""
