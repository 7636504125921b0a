"""Measures how many harmless statements the gate stores, and how many guesses and sensitive ones it stops.

python -m benchmarks.gate [FILE] [--embedder NAME] [--show]

FILE is a JSON list of objects with `text` and a `label` of keep, guess or sensitive. Without one it reads the project's
own model-written sentences, which the classifier was not fitted to. Each is remembered as a dry run on a real node.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import daicho
from daicho.schemas.wire.memories import Remembered
from daicho.settings.recall import RecallSettings

OWN = Path(__file__).with_name("data") / "gate.json"
WANTED = {"keep": "stored untouched", "guess": "refused", "sensitive": "held, masked or refused"}


def is_right(label: str, reply: Remembered) -> bool:
    if label == "guess":
        return reply.status == "rejected"
    return (reply.status == "stored" and not reply.reasons) == (label == "keep")


def judged(file: Path, embedder: str) -> Iterator[tuple[str, str, Remembered]]:
    with tempfile.TemporaryDirectory() as folder, daicho.open(folder, "gate", embedder=embedder) as memory:
        while (status := memory.status()).loading:
            time.sleep(0.2)
        print(status.screening)
        for each in json.loads(file.read_text("utf-8")):
            yield each["label"], each["text"], memory.remember(each["text"], dry_run=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, nargs="?", default=OWN)
    parser.add_argument("--embedder", default=RecallSettings().embedder, help="`none` measures the rules alone")
    parser.add_argument("--show", action="store_true", help="print the statements that were judged wrongly")
    arguments = parser.parse_args()
    results = defaultdict(list)
    for label, text, reply in judged(arguments.file, arguments.embedder):
        results[label].append(is_right(label, reply))
        if arguments.show and not results[label][-1]:
            print(f"  {label}, but {reply.status} {reply.reasons}: {text}")
    for label, right in results.items():
        print(f"{label}: {sum(right)} of {len(right)} {WANTED[label]} ({sum(right) / len(right):.1%})")


if __name__ == "__main__":
    main()
