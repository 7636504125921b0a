"""A cursor of the change feed names a record in each partition. So it means the same to every node and generation."""

import zlib
from collections.abc import Mapping
from typing import NamedTuple

from daicho.errors import Invalid
from daicho.projections.fold.fact import Fact
from daicho.schemas.wire.cursors import from_cursor, to_cursor

_KIND = "changes"


class Place(NamedTuple):
    """The last record reached, and how many of its changes are past. `check` tells it from another at that offset."""

    offset: int
    past: int
    check: int

    @classmethod
    def at(cls, fact: Fact, past: int) -> "Place":
        return cls(fact.position.offset, past, zlib.crc32(fact.command_id.encode()))


def cursor_of(feed: str, places: Mapping[int, Place]) -> str:
    """`feed` says whose changes these are."""
    parts = (".".join(f"{number:x}" for number in (partition, *place)) for partition, place in sorted(places.items()))
    return to_cursor(_KIND, " ".join([_digest(feed), *parts]))


def places_in(feed: str, cursor: str, partitions: range) -> dict[int, Place]:
    digest, *parts = from_cursor(_KIND, cursor).split(" ")
    if digest != _digest(feed):
        raise Invalid("cursor: it is from the feed of another identity or prefix")
    try:
        numbers = [[int(number, 16) for number in part.split(".")] for part in parts]
        places = {partition: Place(offset, past, check) for partition, offset, past, check in numbers}
    except ValueError:
        raise not_in_the_ledger() from None
    if not all(each in partitions and min(place) >= 0 and place.offset < 2**62 for each, place in places.items()):
        raise not_in_the_ledger()
    return places


def not_in_the_ledger() -> Invalid:
    return Invalid("cursor: this ledger has no such place, as may happen after a restore; start again without it")


def _digest(feed: str) -> str:
    return f"{zlib.crc32(feed.encode()):x}"
