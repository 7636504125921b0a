"""How much memory `daicho import` needs for a large ChatGPT export, against a tiny one.

python -m benchmarks.import_memory --megabytes 500
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

_DAICHO = [sys.executable, "-m", "daicho"]
_ENVIRONMENT = os.environ | {"DAICHO_EMBEDDER": "none"}
_WORDS = ["ledger", "river", "build", "ticket", "west", "plan", "review", "deploy", "締め日", "quota", "the", "of"]


def conversation(number: int, rng: random.Random) -> dict[str, Any]:
    """Ten exchanges, each with a search result that import leaves out. About an eighth of the bytes are speech."""
    mapping: dict[str, Any] = {}
    parent = None
    for turn, (role, words) in enumerate([("user", 30), ("tool", 1700), ("assistant", 250)] * 10):
        id = f"{number}-{turn}"
        content = {"content_type": "text", "parts": [" ".join(rng.choices(_WORDS, k=words))]}
        message = {"id": id, "author": {"role": role}, "create_time": 1.7e9 + number + turn, "content": content}
        mapping[id], parent = {"id": id, "parent": parent, "message": message}, id
    return {"conversation_id": f"c{number}", "current_node": parent, "mapping": mapping}


def write_export(path: Path, size: int) -> None:
    rng, number = random.Random(0), 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(b"," if number else b"[")
            file.write(json.dumps(conversation(number, rng), ensure_ascii=False).encode())
            number += 1
        file.write(b"]")


@contextmanager
def node(data: Path) -> Iterator[tuple[list[str], psutil.Process]]:
    """A running node's options, and its process."""
    create = [*_DAICHO, "key", "create", "--identity", "bench", "--data", str(data)]
    key = subprocess.run(create, env=_ENVIRONMENT, capture_output=True, text=True, check=True).stdout.strip()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve = [*_DAICHO, "serve", "--data", str(data), "--port", str(port)]
    options = ["--url", f"http://127.0.0.1:{port}", "--key", key]
    with subprocess.Popen(serve, env=_ENVIRONMENT, stderr=subprocess.DEVNULL) as process:
        try:
            while subprocess.run([*_DAICHO, "list", *options], capture_output=True).returncode:
                if process.poll() is not None:
                    raise SystemExit("the node did not start")
            yield options, psutil.Process(process.pid)
        finally:
            process.terminate()


def measure(path: Path, options: list[str], server: psutil.Process) -> tuple[int, int, int]:
    """The peak resident megabytes of the command and of the node, and how many messages were stored."""
    command = psutil.Popen([*_DAICHO, "import", str(path), "--json", *options], stdout=subprocess.PIPE)
    own = nodes = 0
    while command.poll() is None:
        own, nodes = max(own, command.memory_info().rss), max(nodes, server.memory_info().rss)
        time.sleep(0.02)
    if command.returncode:
        raise SystemExit("the import failed")
    return own // 10**6, nodes // 10**6, json.load(command.stdout)["stored"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder, node(Path(folder, "data")) as (options, server):
        for label, size in (("one conversation", 1), (f"{megabytes} MB", megabytes * 10**6)):
            path = Path(folder, "conversations.json")
            write_export(path, size)
            own, nodes, stored = measure(path, options, server)
            print(f"{label}: {stored:,} messages stored; peak {own} MB in the command, {nodes} MB in the node")


if __name__ == "__main__":
    main()
