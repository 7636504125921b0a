"""The one place where bytes become text: byte-order marks, legacy encodings and line endings."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import IO, TextIO

from charset_normalizer import from_bytes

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
_NOISE = re.compile(r"\x1b\[[\d;]*m|[\0\x1a]")
_CONTROL = re.compile("\0+|[\x01-\x08\x0e-\x19\x1c-\x1f]")
_PLAIN = re.compile("[\n -~]")
_WORD_BEYOND_ASCII = re.compile(rb"(?<![@-\xff])[@-~]*+[\x80-\xff][@-\xff]*")
# Bytes that Western words lack: a long run beyond ASCII, a kana, or two kanji that are not the quotes of “I’m”.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[\x81-\x83][@-\xff]|[\xa4\xa5][\xa1-\xf6]|(?![\x91\x93].\x92[a-z])(?:[\x88-\x98][@-\xff]){2}"
)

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
    is_narrow = sample.count(0) < 2 or not (_is_binary(text := _attempt(sample, "utf-8")) or UNDECODABLE in text)
    if not is_narrow:  # UTF-16 with no mark shows its byte order in the ASCII that every format has
        wide = max(("utf-16-le", "utf-16-be"), key=lambda each: len(_PLAIN.findall(_attempt(sample, each))))
        text = _attempt(sample, wide)
        if len(_PLAIN.findall(text)) * 100 > len(text) and UNDECODABLE not in text and not _is_binary(text):
            return wide
    if _is_binary(sample.decode("latin-1")):
        raise Invalid("this is not a text file or a zip")
    if b"\x1b$B" in sample and sample.isascii():
        return "iso2022_jp"
    while sample and sample.isascii():
        sample = stream.read(_SAMPLE)
    sample += stream.read(_SAMPLE)
    text = _attempt(sample, "utf-8")
    is_utf8 = len(text) - len(text.encode("ascii", "ignore")) >= 2 * text.count(UNDECODABLE)
    return "utf-8" if is_utf8 else _legacy(sample)  # a damaged byte costs its line, and not the file


def _legacy(sample: bytes) -> str:
    """charset-normalizer is given only the words beyond ASCII: amid much English it takes kanji for accents.

    One damaged byte makes it rule an encoding out, so the words are judged in several lots.
    """
    words = _WORD_BEYOND_ASCII.findall(sample)[:200]
    if sum(bool(_NOT_WESTERN.search(word)) for word in words) * 3 <= len(words):
        return "cp1252"
    lots = min(9, len(words), 1 + sum(map(len, words)) // 40)
    for encoding, votes in Counter(_guess(b" ".join(words[at::lots])) for at in range(lots)).most_common():
        if encoding and votes * 2 >= lots:
            return encoding
    raise Invalid("the encoding is not UTF-8, UTF-16, Shift_JIS, EUC-JP or Windows-1252: name it with --encoding")


def _guess(words: bytes) -> str | None:
    """Most EUC-JP is also valid Shift_JIS, as half-width kana, but Shift_JIS is seldom valid EUC-JP."""
    matches = from_bytes(words, cp_isolation=["euc_jp", "cp932", "cp1252"], threshold=1)
    fitting = [match.encoding for match in matches]
    return "euc_jp" if "euc_jp" in fitting else next(iter(fitting), None)


def _is_binary(text: str) -> bool:
    # A crash can leave a run of NULs in a good file, so a run counts once.
    return len(_CONTROL.findall(text)) > 2 + len(text) // 50


def _attempt(sample: bytes, encoding: str) -> str:
    return codecs.getincrementaldecoder(encoding)("daicho.mark").decode(sample)  # a cut last character is no fault


def _known(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
        decode(io.BytesIO(b"text"), name).read()
    except (LookupError, ValueError):
        if re.fullmatch(r"(?i)utf.?(16|32)", encoding):
            raise Invalid(f"the file has no byte-order mark: pass --encoding {encoding}-le or -be") from None
        raise Invalid(f"--encoding {encoding} is not a known text encoding") from None
    return "cp932" if name == "shift_jis" else name  # what Windows calls Shift_JIS has more characters
