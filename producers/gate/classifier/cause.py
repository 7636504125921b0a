"""The cheap test of whether a sentence is worth the embedder's time: a weight for each word, added up."""

import math
import string
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from daicho.text.regex import regex

WEIGHTS = Path(__file__).with_name("weights") / "cause.npz"
RARE = b"<rare>"
"""Stands for the words that have no weight, which the names of drugs and diseases mostly are."""

_SPELLING = bytes.maketrans(b"123456789.!", b"000000000\n\n")
_KEPT = (string.ascii_lowercase + "0\n$").encode()
_TO_WORDS = bytes(byte if byte in _KEPT else 32 for byte in _SPELLING)
_PERSONS = frozenset(b"i me my we our he him his she her user".split())
_JAPANESE = regex("[ぁ-ヿ一-鿿々]+")
_JAPANESE_STOPS = regex("[。\n]")


class Cause(NamedTuple):
    """About 0 for an ordinary sentence, and about 1 for a plain case."""

    guess: float
    sensitive: float


def words_in(text: str) -> Iterator[set[bytes]]:
    """The words of each sentence, roughly. Japanese gives its characters and their pairs."""
    if text.isascii():
        return (set(line.split()) for line in _latin(text).split(b"\n") if line)
    text = unicodedata.normalize("NFKC", text)
    if not _JAPANESE.search(text):
        return (set(line.split()) for line in _latin(text).split(b"\n") if line)
    return (_japanese(line) | set(_latin(line).split()) for line in _JAPANESE_STOPS.split(text) if line)


def cause_in(text: str, *, personal: bool = False) -> Cause:
    """The most that any of its sentences gives. With `personal`, one in English counts only if it names a person."""
    weights, guess, sensitive = _weights(), 0.0, 0.0
    for words in filter(None, words_in(text)):
        if personal and _PERSONS.isdisjoint(words) and max(words).isascii():
            continue
        known = [weight for weight in map(weights.get, words) if weight is not None]
        total = (sum(known) + (weights[RARE] if len(known) < len(words) else 0)) / math.sqrt(len(words))
        guess, sensitive = max(guess, total.real), max(sensitive, total.imag)
    return Cause(guess, sensitive)


def _latin(text: str) -> bytes:
    return text.encode("ascii", "replace").lower().replace(b"$", b"$ ").translate(_TO_WORDS)


def _japanese(line: str) -> set[bytes]:
    runs = _JAPANESE.findall(line)
    return {run[at : at + size].encode() for run in runs for size in (1, 2) for at in range(len(run))}


@cache
def _weights() -> dict[bytes, complex]:
    """Each word's two weights are one complex number, so that one `sum` adds up both."""
    with np.load(WEIGHTS) as stored:
        return dict(zip(stored["words"].tobytes().split(), stored["weights"].tolist(), strict=True))
