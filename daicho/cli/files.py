"""Writes a command's output file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from daicho.errors import Invalid


@contextmanager
def drafted(file: Path) -> Iterator[Path]:
    """A path to write to. It is readable by its owner alone, and becomes `file` only if the block succeeds."""
    if not file.parent.is_dir():
        raise Invalid(f"there is no folder {file.parent}")
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} is a folder or a device: name a file")
    with TemporaryDirectory(dir=file.parent, prefix=".daicho-") as folder:
        (draft := Path(folder, "draft")).touch(0o600)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(file)
