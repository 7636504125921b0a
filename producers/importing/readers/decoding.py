"""The one place where bytes become text: byte-order marks, legacy encodings and line endings."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO, TextIO

from daicho.errors import Invalid

# Stands for bytes that the encoding cannot explain. No decoder yields a lone surrogate, so it marks the line as bad.
UNDECODABLE = "\udcff"
UNDECODABLE_REASON = "bytes that are not in the file's encoding (see --encoding)"
MAX_RECORD_CHARS = 32 * 2**20

_SAMPLE = 2**18
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")
_NOISE = re.compile(r"\x1b\[[\d;]*m|[\0\x1a]")
_KANA = re.compile("[ぁ-んァ-ヶ]")
_WIDE_RUN = re.compile("[\u3000-\u9fff\uff01-\uff5e]{2,}")

codecs.register_error("daicho.mark", lambda error: (UNDECODABLE, getattr(error, "end", 0)))


def decode(stream: IO[bytes], encoding: str) -> TextIO:
    """Read bytes as text in which every line ends with a line feed."""
    return io.TextIOWrapper(stream, encoding=encoding, errors="daicho.mark", newline=None)


def lines(text: TextIO) -> Iterator[str]:
    """Yield each line. One longer than `MAX_RECORD_CHARS` is cut there, so that memory stays bounded."""
    while line := text.readline(MAX_RECORD_CHARS):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = text.readline(_SAMPLE)
        yield line.lstrip("\ufeff")  # files joined with cat have a mark in the middle


def tidy(text: str) -> str:
    """Drop terminal colour codes, NUL padding and the DOS end-of-file mark."""
    return _NOISE.sub("", text)


def detect_encoding(stream: IO[bytes], stated: str | None = None) -> str:
    """Name the encoding of a stream. A byte-order mark outranks `stated`, which outranks a guess."""
    sample = stream.read(_SAMPLE)
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    if stated:
        return _known(stated)
    if b"\0" in sample and (wide := _unmarked_utf16(sample)):
        return wide
    if _is_binary(sample.decode("latin-1")):
        raise Invalid("this is not a text file or a zip")
    if b"\x1b$B" in sample and sample.isascii():
        return "iso2022_jp"
    while sample and sample.isascii():
        sample = stream.read(_SAMPLE)
    return _guess(sample + stream.read(_SAMPLE))


def _known(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
        decode(io.BytesIO(b"text"), name).read()
    except (LookupError, ValueError):
        if re.fullmatch(r"(?i)utf.?(16|32)", encoding):
            raise Invalid(f"the file has no byte-order mark: pass --encoding {encoding}-le or -be") from None
        raise Invalid(f"--encoding {encoding} is not a known text encoding") from None
    return "cp932" if name == "shift_jis" else name  # what Windows calls Shift_JIS has more characters


def _unmarked_utf16(sample: bytes) -> str | None:
    """ASCII characters, which every format has, show which of each two bytes is the high one."""
    texts = {encoding: _attempt(sample, encoding) for encoding in ("utf-16-le", "utf-16-be")}
    encoding, text = max(texts.items(), key=lambda pair: len(pair[1].encode("ascii", "ignore").strip(b"\0")))
    plain = len(text.encode("ascii", "ignore").strip(b"\0"))
    return encoding if plain * 100 > len(text) and UNDECODABLE not in text and not _is_binary(text) else None


def _is_binary(text: str) -> bool:
    # A crash can leave a run of NULs in a good file, so a run counts once.
    return len(_CONTROL.findall(re.sub("\0+", "\0", text))) > 2 + len(text) // 50


def _guess(sample: bytes) -> str:
    text = _attempt(sample, "utf-8")
    if _beyond_ascii(text) >= 2 * text.count(UNDECODABLE):
        return "utf-8"
    for encoding in ("cp932", "euc_jp"):
        if _is_japanese(_attempt(sample, encoding)):
            return encoding
    # Western text has its accents among plain letters; long runs of high bytes are some other script.
    in_runs = sum(len(run) for run in re.findall(rb"[\x80-\xff]{4,}", sample))
    if in_runs * 4 < _beyond_ascii(sample.decode("latin-1")):
        return "cp1252"
    raise Invalid("the encoding is not UTF-8, UTF-16, Shift_JIS, EUC-JP or Windows-1252: name it with --encoding")


def _is_japanese(text: str) -> bool:
    """Western accents often decode as kanji too, but as rare or lone ones, and never as kana."""
    if text.count(UNDECODABLE) * 20 > _beyond_ascii(text):
        return False
    common = sum(
        len(run) for run in _WIDE_RUN.findall(text) if all(char.encode("cp932", "replace") < b"\x99" for char in run)
    )
    return len(_KANA.findall(text)) * 10 > _beyond_ascii(text) or common * 2 > _beyond_ascii(text)


def _attempt(sample: bytes, encoding: str) -> str:
    return codecs.getincrementaldecoder(encoding)("daicho.mark").decode(sample)  # a cut last character is no fault


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
