"""The plan and the row links of one migration from another system, as the node that runs it changes them."""

from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path

from daicho.errors import Conflict, Damaged
from daicho.ledger.keys.links import MIGRATION_SETTINGS, Link
from daicho.ledger.keys.store import KeyStore
from daicho.ledger.sqlite_file import SqliteFile
from daicho.processors.migration.claim import Claim, Claims, Plan

_CLEARED = f"{MIGRATION_SETTINGS}cleared."
_PAGE = 5_000


class Links:
    """Any thread may read. One at a time may change them, and none once another node has taken over."""

    def __init__(self, keys: KeyStore, claims: Claims, id: str, plan: Plan) -> None:
        self.id = id
        self.table = keys.links
        self._keys = keys
        self._claims = claims
        self._plan = plan

    @property
    def plan(self) -> Plan:
        if (claim := self._claims.known) and claim.id == self.id and claim.plan:
            self._plan = claim.plan
        return self._plan

    def replan(self, **changes: object) -> None:
        def step(claim: Claim | None) -> Claim:
            plan = self._own_plan(claim).model_copy(update=changes)
            return Claim(id=self.id, node=self._claims.node_id, plan=plan)

        self._claims.change(step)

    def change(self, put: Iterable[Link] = (), drop: Iterable[str] = (), seen: Collection[str] = ()) -> None:
        """In one transaction. What is put counts as seen in the present pass."""
        passes = self._own_plan(self._claims.read()).passes
        self.table.change([link._replace(seen=passes) for link in put], drop, seen, passes)

    def cleared(self, subject: str) -> int:
        """The epoch to which a subject's rows belong, if an erasure of it has been carried over; otherwise 0."""
        return int(self._keys.setting(_CLEARED + subject) or 0)

    def clear(self, subject: str, epoch: int) -> None:
        self.change(drop=[link.key for link in self.table.of_items(subject, None)])
        self._keys.swap_setting(_CLEARED + subject, self._keys.setting(_CLEARED + subject), str(epoch).encode())

    def _own_plan(self, claim: Claim | None) -> Plan:
        if not (claim and claim.plan and claim.id == self.id and claim.node == self._claims.node_id):
            raise Conflict("the migration has ended, or another node has taken it over")
        return claim.plan


def adopt_file(path: Path, keys: KeyStore, claims: Claims) -> None:
    """Move into the key store what the first release kept in a file. If this is cut short, it starts again."""
    if not path.exists():
        return
    try:
        with closing(SqliteFile(path, "migration's file")) as file:
            if file.query("SELECT 1 FROM sqlite_master WHERE name = 'plan'"):
                for (text,) in file.query("SELECT json FROM plan"):
                    _adopt(Plan.model_validate_json(text), file, keys, claims)
    except (Damaged, ValueError):
        raise Damaged(f"{path} is damaged: delete its folder, and begin the migration again") from None
    for each in sorted(path.parent.glob(f"{path.name}*")):
        each.unlink()


def _adopt(plan: Plan, file: SqliteFile, keys: KeyStore, claims: Claims) -> None:
    mine = Claim(id=plan.started_at.isoformat(), node=claims.node_id)
    if (claim := claims.change(lambda claim: claim or mine)) and claim.id != mine.id:
        raise Conflict(f"{file.name} is of another migration than node {claim.node} runs: end that, or delete the file")
    if claim and claim.plan:
        return
    with file.rows(f"SELECT {', '.join(Link._fields)} FROM links", []) as rows:
        while page := rows.fetchmany(_PAGE):
            keys.links.change(map(Link._make, page))
    for subject, epoch in file.query("SELECT subject, epoch FROM cleared"):
        keys.claim(_CLEARED + subject, str(epoch).encode())
    claims.update(mine.id, plan=plan)
