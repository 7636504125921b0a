"""Finding the files behind a path: one file, a folder, or the members of a zip."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from daicho.errors import Invalid, TooLarge
from daicho.producers.importing.readers import decoding

# Real exports expand 4 to 15 times. Small archives are harmless whatever their ratio.
MAX_EXPANSION = 100
_HARMLESS_BYTES = 16 * 2**20
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".md", ".markdown", ".csv", ".tsv"}
_CONVERSATIONS = re.compile(r"conversations([-_ ]?\d+)?\.json", re.IGNORECASE)
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)


@dataclass
class Source:
    """A file that can be read as text any number of times."""

    name: str
    size: int
    open_bytes: Callable[[], IO[bytes]]
    stated_encoding: str | None = None
    _encoding: str | None = None
    _stream: IO[bytes] | None = None

    @classmethod
    def of_file(cls, path: Path, encoding: str | None = None) -> "Source":
        try:
            return cls(str(path), path.stat().st_size, lambda: path.open("rb"), encoding)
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
        except _ZIP_FAULTS:
            raise Invalid("the zip is damaged: download it again") from None


@contextmanager
def find(path: Path, encoding: str | None = None) -> Iterator[list[Source]]:
    """The files to import from `path`. Of a chat export, these are its conversations files alone."""
    if path.is_dir():
        files = (file for file in path.rglob("*") if _is_candidate(file.relative_to(path).as_posix()))
        yield _choose(path, [Source.of_file(file, encoding) for file in files if file.is_file()])
    elif str(path) == "-" or (path.exists() and not path.is_file()):
        raise Invalid(f"{path} is a pipe or a device, and a file is read more than once: save it to a file first")
    elif _starts_as_zip(path):
        with _open_zip(path) as archive:
            yield _members(path, archive, encoding)
    else:
        yield [Source.of_file(path, encoding)]


def other_parts(path: Path) -> list[Path]:
    """The numbered files that lie beside one part of a split export."""
    if not (path.is_file() and _CONVERSATIONS.fullmatch(path.name)):
        return []
    return sorted(file for file in path.parent.iterdir() if _CONVERSATIONS.fullmatch(file.name) and file != path)


def _starts_as_zip(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}") from None


def _open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (*_ZIP_FAULTS, OSError, ValueError):
        raise Invalid(f"{path} is a damaged or incomplete zip: download it again") from None


def _members(path: Path, archive: zipfile.ZipFile, encoding: str | None) -> list[Source]:
    if "[Content_Types].xml" in archive.namelist():
        raise Invalid(f"{path} is an Office file: save it as CSV or Markdown first")
    members = {f"{path}/{info.filename}": info for info in archive.infolist() if _is_candidate(info.filename)}
    found = [Source(name, info.file_size, partial(archive.open, info), encoding) for name, info in members.items()]
    chosen = _choose(path, found)
    for source in chosen:
        info = members[source.name]
        # zipfile never yields more than a member's stated size, but only deflate is bounded on the way there.
        if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Invalid(f"{path} is encrypted or not compressed with deflate: unpack it and import the folder")
    if sum(source.size for source in chosen) > max(_HARMLESS_BYTES, MAX_EXPANSION * path.stat().st_size):
        raise TooLarge(
            f"{path} expands to over {MAX_EXPANSION} times its size: if you trust it, unpack it and import the folder"
        )
    return chosen


def _is_candidate(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part in ("__MACOSX", "node_modules") for part in path.parts)
    return path.suffix.lower() in _SUFFIXES and not hidden and not name.endswith("/")


def _choose(path: Path, sources: list[Source]) -> list[Source]:
    """An export also holds account details and uploads, which are not the user's memory."""
    if not sources:
        raise Invalid(f"{path} holds no JSON, JSON Lines, Markdown, CSV or TSV file")
    conversations = [source for source in sources if _CONVERSATIONS.fullmatch(source.path.name)]
    return sorted(conversations or sources, key=lambda source: source.name)
