"""The time, as something that a test or a simulation can replace."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], datetime]

BEGINNING = datetime.min.replace(tzinfo=UTC)


def system_clock() -> datetime:
    return datetime.now(UTC)
