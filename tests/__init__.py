"""The tests mirror the source. `support` holds their fixtures."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
