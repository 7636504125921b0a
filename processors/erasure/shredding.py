"""Destroys the keys that erasures call for. Doing it twice, or on two nodes, is harmless."""

from collections.abc import Sequence

from daicho.ledger.keys.store import KeyStore
from daicho.projections.store.fact_store import FactStore
from daicho.projections.store.jobs import Job
from daicho.schemas.events import ErasureRequested


def destroy_keys(keys: KeyStore, facts: FactStore, erasures: Sequence[Job]) -> None:
    """Every payload of the erased items, and those of the identity's attempts that never applied."""
    for fact in facts.numbered([job.seq for job in erasures]):
        for event in fact.events:
            if isinstance(event, ErasureRequested) and event.scope == "identity":
                keys.destroy_epochs(fact.subject, fact.epoch, event.erasure_id)
            elif isinstance(event, ErasureRequested):
                keys.destroy(_doomed(facts, fact.subject, fact.epoch, event.item_ids), event.erasure_id)


def _doomed(facts: FactStore, subject: str, epoch: int, item_ids: Sequence[str]) -> set[str]:
    """A record that the log holds twice shares its key with the copy that applied, and that key stays."""
    doomed = facts.facts(
        """subject = $1 AND epoch = $2 AND key_id IS NOT NULL AND (
               item_id IN (SELECT unnest($3::VARCHAR[]))
               OR key_id IN (
                   SELECT key_id FROM facts WHERE subject = $1 GROUP BY key_id HAVING bool_and(outcome != 'applied')
               )
           )""",
        [subject, epoch, list(item_ids)],
    )
    return {fact.key_id for fact in doomed if fact.key_id}
