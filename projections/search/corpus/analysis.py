"""All that the index needs to know of an entry's text. It is computed once, when the entry is written, and stored."""

from array import array
from collections.abc import Iterable
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from daicho.projections.search.channels.exact import attribute_texts, labels_of
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.corpus.traits import traits_of
from daicho.text.passages import passages
from daicho.text.tokens import terms


class Analysis(NamedTuple):
    """Packed arrays, which can be joined end to end with those of other entries."""

    passages: bytes
    """Four 32-bit numbers for each row: where its text starts and stops, how many terms it has, and its traits."""
    terms: bytes
    """A 64-bit hash for each term of each row, in order."""
    labels: bytes
    """A 64-bit hash for each key and attribute that an exact look-up can find."""


def hashed(words: Iterable[str]) -> bytes:
    return array("Q", map(xxh3_64_intdigest, map(str.encode, words))).tobytes()


def analyse(entry: Entry, stem: bool) -> Analysis:
    """An entry has a row for each passage, and then one for each question, which stands for the first passage."""
    cut, bounds, stop = passages(entry.text), [], 0
    for passage in cut:
        start = entry.text.index(passage, stop)
        bounds.append((start, stop := start + len(passage)))
    texts = [*cut, *entry.questions]
    if entry.key or entry.attributes:
        texts[0] = "\n".join([texts[0], entry.key or "", *attribute_texts(entry.attributes)])
    rows, every = array("i"), []
    for text, bound in zip(texts, bounds + bounds[:1] * len(entry.questions), strict=True):
        every += (found := terms(text, stem))
        rows.extend((*bound, len(found), traits_of(entry, text, found, whole=len(texts) == 1)))
    return Analysis(rows.tobytes(), hashed(every), hashed(labels_of(entry)))
