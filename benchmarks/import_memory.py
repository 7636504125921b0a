"""How much memory `daicho import --data` needs for a large ChatGPT export, against a tiny one.

No node is running, so the one process both reads the file and is the node.
"""

import argparse
import json
import os
import random
import string
import subprocess
import sys
import tempfile
from itertools import accumulate
from pathlib import Path
from typing import Any


def _vocabulary(size: int) -> list[str]:
    """Made-up words, which compress no better than prose. One is Japanese, which widens Python's strings."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(size)]
    words[10] = "締め日"
    return words


_WORDS = _vocabulary(20_000)
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def conversation(number: int, rng: random.Random) -> dict[str, Any]:
    """Ten exchanges, each with a search result that import leaves out. About an eighth of the bytes are speech."""
    mapping: dict[str, Any] = {}
    parent = None
    for turn, (role, words) in enumerate([("user", 30), ("tool", 1700), ("assistant", 250)] * 10):
        id = f"{number}-{turn}"
        content = {"content_type": "text", "parts": [" ".join(rng.choices(_WORDS, cum_weights=_ZIPF, k=words))]}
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


def measure(path: Path, data: Path, embedder: str) -> tuple[int, int]:
    """How many messages were stored, and the command's peak resident megabytes."""
    command = [sys.executable, "-m", "daicho", "import", str(path), "--json", "--data", str(data), "--identity", "me"]
    with subprocess.Popen(command, env=os.environ | {"DAICHO_EMBEDDER": embedder}, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("the import failed")
    return json.loads(report)["stored"], usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) // 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--embedder", default="none")
    options = parser.parse_args()
    rows, peaks = ["| Export | Messages stored | Peak memory |", "|---|---|---|"], []
    for label, size in (("One conversation", 1), (f"{options.megabytes} MB", options.megabytes * 10**6)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "conversations.json")
            write_export(path, size)
            stored, peak = measure(path, Path(folder, "data"), options.embedder)
        rows.append(f"| {label} | {stored:,} | {peak:,} MB |")
        peaks.append(peak)
    print(*rows, f"\nIt grew by {peaks[1] - peaks[0]} MB.", sep="\n")


if __name__ == "__main__":
    main()
