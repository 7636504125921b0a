"""A pytest plugin that gives tests a real Kafka broker and a real PostgreSQL server."""

import os

import pytest


def missing(what: str):
    """Skip a test whose real component is not on this machine. CI skips nothing, so there it fails."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"needs {what}, and CI skips nothing", pytrace=False)
    pytest.skip(f"needs {what}")
