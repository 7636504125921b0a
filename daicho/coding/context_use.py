"""How much of its context window a Claude Code session has used. This runs after every tool call, so it is light."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_BLOCK = 2**18


def tokens_used(transcript: Path) -> int:
    """The size of the last reply with its prompt; 0 if there has been none since the start or a compaction."""
    for line in _lines_backwards(transcript):
        if b'"usage"' not in line and b"compact" not in line.lower():
            continue
        try:
            entry = json.loads(line)
            if entry.get("isSidechain"):
                continue
            if entry.get("subtype") == "compact_boundary" or entry.get("isCompactSummary"):
                return 0
            if used := sum(int(entry["message"]["usage"].get(name) or 0) for name in _COUNTS):
                return used
        except (ValueError, KeyError, TypeError, AttributeError):
            continue  # another kind of entry, or a line that is still being written
    return 0


class Reminder:
    """Whether a session has been asked for a handoff, and its window. Each run is a new process, so files say."""

    def __init__(self, session_id: str, transcript: str) -> None:
        name = hashlib.sha256(json.dumps([session_id, transcript]).encode()).hexdigest()[:32]
        self._marker = Path(tempfile.gettempdir(), f"daicho-reminded-{name}")
        self._window = Path(tempfile.gettempdir(), f"daicho-window-{name}")

    def window(self) -> int | None:
        """The size that was last noted."""
        try:
            return int(self._window.read_bytes())
        except (OSError, ValueError):
            return None

    def note_window(self, size: int | None) -> None:
        if size != self.window():
            self._window.unlink(missing_ok=True)
            if size:
                with suppress(FileExistsError), self._window.open("x") as stream:  # "x" follows no link
                    stream.write(str(size))

    def claim(self) -> bool:
        """True for only one of any number of callers, until it is reset."""
        try:
            self._marker.touch(0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def reset(self) -> None:
        self._marker.unlink(missing_ok=True)


def _lines_backwards(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        end, rest = stream.seek(0, os.SEEK_END), b""
        while end:
            start = stream.seek(max(0, end - max(_BLOCK, len(rest))))
            rest, *lines = (stream.read(end - start) + rest).split(b"\n")
            yield from reversed(lines)
            end = start
        yield rest
