"""The systems that the tests migrate from, which `make test-tools` puts in the user's cache."""

import os
import shutil
from pathlib import Path

import pytest

from dev.postgres import Postgres
from tests.servers import missing

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "daicho"


@pytest.fixture(scope="session")
def pgvector():
    """A server of these tests' own, so they may stop it."""
    if not (CACHE / "pgvector" / "ready").exists():
        missing("PostgreSQL with pgvector (make test-tools)")
    with Postgres(environment=CACHE / "pgvector") as server:
        yield server


@pytest.fixture(scope="session")
def memory_server():
    """The command that runs the reference MCP memory server."""
    script = CACHE / "mcp-memory/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
    if not (script.exists() and shutil.which("node")):
        missing("Node.js and the reference MCP memory server (make test-tools)")
    return ["node", str(script)]
