"""A Markdown file as it now stands, so that the node can retire the lines that it no longer has."""

import hashlib
import os
from pathlib import Path
from typing import Any

from daicho.producers.importing.readers.items import Memory
from daicho.schemas.wire.transfer import LineVerdict
from daicho.schemas.words import DEFAULT_DOMAIN

# Past these, a changed line counts as one removed and one added.
_MOST_ADDED = 1000
_MOST_ADDED_CHARS = 500_000


class Edition:
    """`file` is a digest of the resolved path, which the node has no need to know."""

    def __init__(self, path: Path) -> None:
        self.file = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()[:32]
        self.is_whole = True
        self._ids: dict[str, None] = {}
        self._added: list[dict[str, Any]] = []
        self._chars = 0

    def note(self, memory: Memory, verdict: LineVerdict) -> None:
        if verdict.id is None:
            return
        self._ids[verdict.id] = None
        if verdict.status == "stored" and len(self._added) < _MOST_ADDED and self._chars < _MOST_ADDED_CHARS:
            self._chars += len(memory.content)
            self._added.append(
                {"id": verdict.id, "content": memory.content, "context": memory.context, "line": memory.line}
            )

    def end(self, domain: str | None) -> dict[str, Any]:
        """The `file` line that follows the statements."""
        place = {"kind": "file", "file": self.file, "domain": domain or DEFAULT_DOMAIN}
        return place | {"ids": list(self._ids), "added": self._added}
