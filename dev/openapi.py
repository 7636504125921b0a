"""Prints the OpenAPI spec that a node of this source serves."""

import json
import tempfile
from pathlib import Path
from typing import Any

from daicho.api.app import create_app
from daicho.runtime.node import Node
from daicho.settings.all import Settings


def openapi_spec() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, Node(Settings(data=Path(folder), embedder="none")) as node:
        return create_app(node.services).openapi()


if __name__ == "__main__":
    print(json.dumps(openapi_spec()))
