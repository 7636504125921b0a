"""Replaces a user's file whole, or not at all."""

import os
import shutil
from pathlib import Path


def replace_text(path: Path, text: str) -> None:
    """The file keeps its permissions, and a link to it stays a link."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
