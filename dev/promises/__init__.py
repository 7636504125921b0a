"""Records what a release promises, for tests/promises to hold every later one to. Nothing here ever takes away."""

from pathlib import Path

FOLDER = Path(__file__).parents[2] / "tests" / "promises"
