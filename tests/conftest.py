import os

import pytest
from hypothesis import settings

pytest_plugins = [
    "tests.support.servers",
    "tests.support.nodes",
    "tests.support.clusters",
    "tests.support.stopped_nodes",
    "tests.support.embedding_endpoint",
]

EXAMPLES = int(os.environ.get("DAICHO_TEST_EXAMPLES", "50"))
"""`make fuzz` asks for more."""

_FIRST = ("tests/end_to_end/", "tests/processors/cluster/", "tests/runtime/", "tests/clients/")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=EXAMPLES)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Tests that start servers spend long waiting for them. Left to the end, they would leave the cores idle."""
    items.sort(key=lambda item: not item.nodeid.startswith(_FIRST))


@pytest.fixture(autouse=True, scope="session")
def no_settings_from_outside():
    """A developer's own DAICHO_* variables must not point a test at their data or their models."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DAICHO_") and "_TEST_" not in name]:
            patch.delenv(name)
        yield
