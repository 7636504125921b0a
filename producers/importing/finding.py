"""Finding the files behind a path: one file, a folder, a zip, or the zips that make up an export."""

import errno
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO

from daicho.errors import Invalid, TooLarge
from daicho.producers.importing.readers.sources import ZIP_FAULTS, Source

# Real exports expand 4 to 15 times. Small archives are harmless whatever their ratio.
MAX_EXPANSION = 100
_HARMLESS_BYTES = 16 * 2**20
_SUFFIXES = {".json", ".jsonl", ".ndjson", ".md", ".markdown", ".csv", ".tsv", ".zip"}
_CONVERSATIONS = re.compile(r"conversations([-_ ]?\d+)?\.json", re.IGNORECASE)
_MEMORIES = re.compile(r"(^|/)memories(-\d+)?(/[\w-]+)?\.json$", re.IGNORECASE)
_MANIFEST = re.compile(r"manifest(-.*)?\.json", re.IGNORECASE)
# The zips in which Claude.ai and OpenAI's privacy portal put what is worth importing.
_PART = re.compile(r"(?:(?:conversations|memories)-\d+|conversations_[^/]*chatgpt[\w-]*)(?: \(\d+\))?\.zip", re.I)


@contextmanager
def find(path: Path, encoding: str | None = None) -> Iterator[list[Source]]:
    """The files to import from `path`. Of a chat export, these are its conversations and memories alone."""
    if str(path) == "-" or (path.exists() and not path.is_file() and not path.is_dir()):
        raise Invalid(f"{path} is a pipe or a device, and a file is read more than once: save it to a file first")
    with ExitStack() as opened:
        if path.is_dir():
            files = [file for file in path.rglob("*") if _is_candidate(file.relative_to(path).as_posix())]
        elif files := _listed_parts(path):
            if not any(file.is_file() for file in files):
                raise Invalid(f"{path} only lists an export: download {files[0].name} from its link, to beside it")
        elif _starts_as_zip(path):
            yield _choose(path, _Zip(path, encoding, opened).members())
            return
        else:
            yield [Source.of_file(path, encoding)]
            return
        plain, zips = _split([Source.of_file(file, encoding) for file in files if file.is_file()])
        inside = (member for each in zips for member in _Zip(Path(each.name), encoding, opened).members())
        yield _choose(path, [*plain, *inside])


def warnings(paths: list[Path]) -> Iterator[str]:
    """About the parts of an export that an import of these paths leaves out."""
    if missed := {part for path in paths for part in _other_parts(path)} - set(paths):
        yield f"{min(missed)} looks like another part of this export: import the folder for all"
    for path in paths:
        for manifest in sorted(path.glob("manifest*.json")) if path.is_dir() else [path]:
            for part in _listed_parts(manifest):
                stem = part.name.split("-")[0]
                if not any(part.with_name(name).exists() for name in (part.name, part.stem, stem, f"{stem}.json")):
                    yield f"{manifest} lists {part.name}, which is not beside it"


def _other_parts(path: Path) -> list[Path]:
    for pattern in (_CONVERSATIONS, _PART):
        if path.is_file() and pattern.fullmatch(path.name):
            return [file for file in path.parent.iterdir() if pattern.fullmatch(file.name)]
    return []


def _listed_parts(path: Path) -> list[Path]:
    """The zips that a Claude.ai manifest names."""
    if not (path.is_file() and _MANIFEST.fullmatch(path.name)):
        return []
    with Source.of_file(path).text() as text:
        names = re.findall(r'"([\w-]+\.zip)"', text.read(2**20))
    return [path.with_name(name) for name in dict.fromkeys(names) if _PART.fullmatch(name)]


def _starts_as_zip(path: Path) -> bool:
    try:
        with path.open("rb") as stream:
            return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}") from None


class _Zip:
    """A zip on disk. All that is read from it, zips inside it included, counts against one limit."""

    def __init__(self, path: Path, encoding: str | None, opened: ExitStack) -> None:
        self._path = path
        self._encoding = encoding
        self._opened = opened
        self._room = max(_HARMLESS_BYTES, MAX_EXPANSION * path.stat().st_size)

    def members(self) -> list[Source]:
        found, zips = self._read(str(self._path), self._path)
        for inner in zips:
            # A zip is read by seeking, and each seek back in a compressed member would inflate it from the start.
            copy = self._opened.enter_context(SpooledTemporaryFile(_HARMLESS_BYTES // len(zips) + 1))  # noqa: SIM115
            with _as_invalid(inner.name), inner.open_bytes() as stream:
                shutil.copyfileobj(stream, copy)
            files, deeper = self._read(inner.name, copy)
            if deeper:
                raise Invalid(f"{deeper[0].name} is a zip inside two others: unpack them and import the folder")
            found += files
        return found

    def _read(self, name: str, file: Path | IO[bytes]) -> tuple[list[Source], list[Source]]:
        with _as_invalid(name):
            archive = self._opened.enter_context(zipfile.ZipFile(file))
        if "[Content_Types].xml" in archive.namelist():
            raise Invalid(f"{name} is an Office file: save it as CSV or Markdown first")
        members = {f"{name}/{info.filename}": info for info in archive.infolist() if _is_candidate(info.filename)}
        plain, zips = _split(
            [Source(at, info.file_size, partial(archive.open, info), self._encoding) for at, info in members.items()]
        )
        plain = _of_export(plain, zips)
        for source in (*plain, *zips):
            info = members[source.name]
            # zipfile never yields more than a member's stated size, but only deflate is bounded on the way there.
            if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Invalid(f"{name} is encrypted or not compressed with deflate: unpack it and import the folder")
            self._room -= source.size
        if self._room < 0:
            raise TooLarge(
                f"{self._path} expands to over {MAX_EXPANSION} times its size: "
                "if you trust it, unpack it and import the folder"
            )
        return plain, zips


@contextmanager
def _as_invalid(name: str) -> Iterator[None]:
    try:
        yield
    except (*ZIP_FAULTS, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EMFILE):
            raise Invalid(f"{name} cannot be opened: {error.strerror}") from None
        raise Invalid(f"{name} is a damaged or incomplete zip: download it again") from None


def _is_candidate(name: str) -> bool:
    path = PurePosixPath(name)
    hidden = any(part.startswith(".") or part in ("__MACOSX", "node_modules") for part in path.parts)
    return path.suffix.lower() in _SUFFIXES and not hidden and not name.endswith("/")


def _split(sources: list[Source]) -> tuple[list[Source], list[Source]]:
    """The plain files, and the zips to open: the parts of an export or, where there is nothing else, all."""
    plain = [source for source in sources if source.path.suffix.lower() != ".zip"]
    parts = [source for source in sources if _PART.fullmatch(source.path.name)]
    if parts:
        return [source for source in plain if not _MANIFEST.fullmatch(source.path.name)], parts
    return (plain, []) if plain else ([], sources)


def _of_export(sources: list[Source], parts: list[Source]) -> list[Source]:
    """An export also holds account details and uploads, which are not the user's memory."""
    if not parts and not any(_CONVERSATIONS.fullmatch(source.path.name) for source in sources):
        return sources
    return [each for each in sources if _CONVERSATIONS.fullmatch(each.path.name) or _MEMORIES.search(str(each.path))]


def _choose(path: Path, sources: list[Source]) -> list[Source]:
    if not sources:
        raise Invalid(f"{path} holds no JSON, JSON Lines, Markdown, CSV or TSV file")
    return sorted(_of_export(sources, []), key=lambda source: source.name)
