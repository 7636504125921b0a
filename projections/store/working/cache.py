"""The working sets of a generation, of which those used last stay in memory."""

from collections import OrderedDict
from collections.abc import Callable
from weakref import WeakValueDictionary

from daicho.projections.store.working.working_set import WorkingSet


class Cache:
    """An identity has one set for as long as anyone refers to it, cached or not. The caller does the locking."""

    def __init__(self, create: Callable[[str], WorkingSet], most_bytes: int) -> None:
        self.every: WeakValueDictionary[str, WorkingSet] = WeakValueDictionary()
        self._kept: OrderedDict[str, WorkingSet] = OrderedDict()
        self._sizes: dict[str, int] = {}
        """Each kept set's bytes, unless it has been used or told anything since they were measured."""
        self._create = create
        self._most_bytes = most_bytes

    def get(self, subject: str, *, keep: bool) -> WorkingSet:
        working_set = self.every.get(subject) or self.every.setdefault(subject, self._create(subject))
        if keep:
            self._kept[subject] = working_set
            self._kept.move_to_end(subject)
        self._sizes.pop(subject, None)
        return working_set

    def find(self, subject: str) -> WorkingSet | None:
        """The set that is to be told of a subject's news, if there is one."""
        self._sizes.pop(subject, None)
        return self.every.get(subject)

    def drop(self, is_unwanted: Callable[[str], bool]) -> None:
        for subject in list(filter(is_unwanted, self._kept)):
            del self._kept[subject]
            self._sizes.pop(subject, None)

    def trim(self) -> None:
        """Drop the sets that were used longest ago until the rest fit, except those in use.

        A set that is too large by itself stays, and the others share the bound. Or a large identity and the small
        ones would evict one another, and it would be loaded again for each request.
        """
        sizes = {subject: self._sizes.get(subject) or each.nbytes for subject, each in self._kept.items()}
        self._sizes = {subject: size for subject, size in sizes.items() if not self._kept[subject].is_held}
        oversized = [subject for subject, size in sizes.items() if size > self._most_bytes // 2]
        if oversized and sum(sizes.values()) > self._most_bytes:
            self._kept[oversized[-1]].shed_items()
            self._sizes.pop(oversized[-1], None)
            sizes[oversized[-1]] = self._most_bytes // 2
        total = sum(sizes.values())
        for subject in list(sizes)[:-1]:
            if total > self._most_bytes and subject in self._sizes:
                del self._kept[subject], self._sizes[subject]
                total -= sizes[subject]
