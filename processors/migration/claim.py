"""Which migration the ledger has under way, and which node runs it: one setting of the key store."""

import threading
from collections.abc import Callable, Collection
from datetime import datetime

from pydantic import BaseModel

from daicho.errors import Conflict
from daicho.ledger.keys.links import MIGRATION_SETTINGS
from daicho.ledger.keys.store import KeyStore
from daicho.schemas.ids import new_id
from daicho.schemas.wire.migration import Kind, SourceRequest, Stage

_SETTING = f"{MIGRATION_SETTINGS}claim"


class Plan(BaseModel):
    """A migration from another system."""

    mapping: dict[str, object]
    source: str
    started_at: datetime
    backfilled: bool = False
    cut_over: bool = False
    passes: int = 0
    rows: int = 0
    unowned: int = 0
    failed_writes: int = 0

    @property
    def request(self) -> SourceRequest:
        return SourceRequest.model_validate(self.mapping)


class Claim(BaseModel):
    """With neither a plan nor a generation's stage, its node is just beginning or ending a migration."""

    id: str
    node: str
    plan: Plan | None = None
    generation: Stage | None = None

    @property
    def kind(self) -> Kind | None:
        return self.plan.request.kind if self.plan else "generation" if self.generation else None

    @property
    def stage(self) -> Stage | None:
        if plan := self.plan:
            return "cut-over" if plan.cut_over else "parallel-read" if plan.backfilled else "shadow-write"
        return self.generation


class Claims:
    """Every change is a compare-and-set. `known` is the claim as it was last read, so asking for it never waits."""

    def __init__(self, keys: KeyStore, node_id: str, members: Callable[[], Collection[str]]) -> None:
        self.node_id = node_id
        self.known: Claim | None = None
        self._keys = keys
        self._members = members
        self._lock = threading.Lock()
        self.read()

    def read(self) -> Claim | None:
        return self.change(lambda claim: claim)

    def change(self, step: Callable[[Claim | None], Claim | None]) -> Claim | None:
        """Replace the claim with what `step` makes of it. `step` runs again if another node got in between."""
        with self._lock:
            while True:
                stored = self._keys.setting(_SETTING)
                self.known = Claim.model_validate_json(stored) if stored else None
                if (wanted := step(self.known)) == self.known:
                    return wanted
                if self._keys.swap_setting(_SETTING, stored, wanted.model_dump_json().encode() if wanted else None):
                    self.known = wanted
                    return wanted

    def update(self, id: str, **changes: object) -> None:
        """Change one migration's claim, unless that migration has ended."""
        self.change(lambda claim: claim.model_copy(update=changes) if claim and claim.id == id else claim)

    def reserve(self) -> Claim:
        """Win the right to begin a migration. A generation is lost with its node, and a plan is not."""
        mine, members = Claim(id=new_id("mig"), node=self.node_id), self._members()

        def step(claim: Claim | None) -> Claim:
            if claim and claim.id != mine.id and (claim.plan or claim.node in {*members} - {self.node_id}):
                raise Conflict(f"a migration is already under way, on node {claim.node}: retire or abort it first")
            return mine

        self.change(step)
        self._drop_links()
        return mine

    def release(self, id: str) -> None:
        """The links go while the claim still keeps the next migration out."""
        self.update(id, node=self.node_id, plan=None, generation=None)
        if (claim := self.known) and claim.id == id:
            self._drop_links()
            self.change(lambda claim: None if claim and claim.id == id else claim)

    def is_abandoned(self, claim: Claim) -> bool:
        """Whether its node has been retired, as all are by a restore."""
        return claim.node != self.node_id and claim.node not in self._members()

    def _drop_links(self) -> None:
        self._keys.links.clear()
        for name, value in self._keys.settings(MIGRATION_SETTINGS).items():
            if name != _SETTING:
                self._keys.swap_setting(name, value, None)
