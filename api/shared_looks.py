"""Lets long polls share their looks at the ledger, so that while it is idle many cost little more than one."""

import math
import time
from collections.abc import Mapping

_FRESH_SECONDS = 0.1


class SharedLooks:
    """For the event loop's thread alone. `seen` says where each of a poll's partitions ended at its last look."""

    def __init__(self) -> None:
        self._ends: dict[int, int] = {}
        self._looked_at: dict[int, float] = {}

    def take_turn(self, seen: Mapping[int, int]) -> bool:
        """Whether a poll should look now: another has seen further, or none has looked lately."""
        now = time.monotonic()
        is_behind = any(self._ends.get(partition, 0) > end for partition, end in seen.items())
        is_stale = any(now - self._looked_at.get(partition, -math.inf) >= _FRESH_SECONDS for partition in seen)
        if is_behind or is_stale:
            self._looked_at |= dict.fromkeys(seen, now)
        return is_behind or is_stale

    def note(self, seen: Mapping[int, int]) -> None:
        self._ends |= {partition: max(end, self._ends.get(partition, 0)) for partition, end in seen.items()}
