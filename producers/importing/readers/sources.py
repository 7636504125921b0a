"""A file to import, wherever its bytes are."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from daicho.errors import Invalid
from daicho.producers.importing.readers import decoding

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@dataclass
class Source:
    """A file that can be read as text any number of times. `file` is its path, unless it is in a zip or piped."""

    name: str
    size: int
    open_bytes: Callable[[], IO[bytes]]
    stated_encoding: str | None = None
    file: Path | None = None
    _encoding: str | None = None
    _stream: IO[bytes] | None = None

    @classmethod
    def of_file(cls, path: Path, encoding: str | None = None) -> "Source":
        try:
            return cls(str(path), path.stat().st_size, lambda: path.open("rb"), encoding, path)
        except OSError as error:
            raise Invalid(f"{path} cannot be read: {error.strerror}") from None

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Source":
        return cls(name, len(data), partial(io.BytesIO, data))

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))

    @property
    def position(self) -> int:
        """How many bytes the present pass has read."""
        return self.size if self._stream is None or self._stream.closed else self._stream.tell()

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        try:
            if self._encoding is None:
                with self.open_bytes() as stream:
                    self._encoding = decoding.detect_encoding(stream, self.stated_encoding)
            with self.open_bytes() as self._stream:
                yield decoding.decode(self._stream, self._encoding)
        except OSError as error:
            raise Invalid(f"it cannot be read: {error.strerror}") from None
        except ZIP_FAULTS:
            raise Invalid("the zip is damaged: download it again") from None
