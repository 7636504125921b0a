"""The key store's table of which row of another system is which memory, kept while a migration from it runs."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Literal, NamedTuple

from daicho.ledger.keys.statements import PAGE, Change, Dialect
from daicho.schemas.words import Verdict

MIGRATION_SETTINGS = "migration."
"""What starts the names of the settings that go with the links."""

Standing = Verdict | Literal["invalid", "written", "proposing", "sending", "gone"]
"""The gate's verdict on a row, `invalid` if it never got there, or `written` if the row was made from a memory.

The rest are saved before the step that they name, so that a crash in it loses nothing and doubles nothing:
`proposing` a row to the ledger, `sending` a memory to the other system, and forgetting the memory of a row `gone`.
"""


class Link(NamedTuple):
    """`digest` is a keyed one of the row, and `version` the memory's, as they were when the two last agreed.

    `seen` is the last pass over the other system that met the row.
    """

    key: str
    subject: str
    item_id: str | None
    digest: str
    verdict: Standing
    reasons: str = ""
    version: int = 1
    seen: int = 0

    @property
    def has_row(self) -> bool:
        return self.verdict not in ("sending", "gone")


class LinkTable:
    """It holds no text. Every change is safe to run twice."""

    def __init__(
        self, dialect: Dialect, query: Callable[..., list[Any]], commit: Callable[..., int], scrub: Callable[[], None]
    ) -> None:
        self._among = dialect.among
        self._query = query
        self._commit = commit
        self._scrub = scrub

    def change(
        self, put: Iterable[Link] = (), drop: Iterable[str] = (), seen: Collection[str] = (), in_pass: int = 0
    ) -> None:
        """Drop keys, put links, and mark the keys in `seen` as met `in_pass`, in one transaction."""
        links = {link.key: link for link in put}
        self._commit(
            Change(f"DELETE FROM daicho_links WHERE key {self._among}", [(json.dumps([*drop, *links]),)]),
            Change("INSERT INTO daicho_links VALUES (?, ?, ?, ?, ?, ?, ?, ?)", list(links.values())),
            Change(f"UPDATE daicho_links SET seen = ? WHERE key {self._among}", [(in_pass, json.dumps(list(seen)))]),
        )

    def of_keys(self, keys: Collection[str]) -> dict[str, Link]:
        return {link.key: link for link in self._select(f"key {self._among}", json.dumps(list(keys)))}

    def of_items(self, subject: str, ids: Collection[str] | None) -> list[Link]:
        """With no `ids`, all of a subject's."""
        if ids is None:
            return self._select("subject = ?", subject)
        return self._select(f"subject = ? AND item_id {self._among}", subject, json.dumps(list(ids)))

    def standing(self, *verdicts: Standing, limit: int = 2**62) -> list[Link]:
        return self._select(f"verdict {self._among} LIMIT ?", json.dumps(verdicts), limit)

    def unseen(self, since_pass: int) -> list[Link]:
        return self._select("seen < ? AND verdict != 'gone'", since_pass)

    def pages(self) -> Iterator[list[Link]]:
        """Every link."""
        page = self._select(f"key >= '' ORDER BY key LIMIT {PAGE}")
        while page:
            yield page
            page = self._select(f"key > ? ORDER BY key LIMIT {PAGE}", page[-1].key)

    def subjects(self) -> set[str]:
        return {subject for (subject,) in self._query("SELECT DISTINCT subject FROM daicho_links")}

    def counts(self) -> tuple[Counter[str], Counter[str]]:
        """How many rows have each verdict, and each reason."""
        verdicts: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        grouped = """SELECT verdict, reasons, count(*) FROM daicho_links WHERE verdict NOT IN ('sending', 'gone')
            GROUP BY verdict, reasons"""
        for verdict, named, count in self._query(grouped):
            verdicts[verdict] += count
            reasons.update(dict.fromkeys(named.splitlines(), count))
        return verdicts, reasons

    def shred(self) -> None:
        """Leave no copy of dropped links that the back end lets us reach: a digest could confirm a guess at a text."""
        self._scrub()

    def clear(self) -> None:
        self._commit(Change("DELETE FROM daicho_links", [()]))
        self._scrub()

    def _select(self, where: str, *values: object) -> list[Link]:
        found = self._query(f"SELECT {', '.join(Link._fields)} FROM daicho_links WHERE {where}", *values)
        return [Link(*each) for each in found]
