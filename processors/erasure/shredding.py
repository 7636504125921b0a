"""Destroys the keys that erasures call for. Doing it twice, or on two nodes, is harmless."""

from collections.abc import Sequence

from daicho.ledger.keys.store import KeyStore
from daicho.projections.store.files.shard_file import Where, among
from daicho.projections.store.generation import Generation
from daicho.projections.store.jobs import Job
from daicho.schemas.events import ErasureRequested

# A record that the log holds twice shares its key with the copy that applied, and that key stays.
_DOOMED = """subject = $1 AND epoch = $2 AND key_id IS NOT NULL AND (
    item_id IN (SELECT unnest($3::VARCHAR[]))
    OR outcome != 'applied' AND key_id NOT IN (
        SELECT key_id FROM records WHERE subject = $1 AND outcome = 'applied'
        AND key_id IN (SELECT key_id FROM records WHERE subject = $1 AND outcome != 'applied')))"""


def destroy_keys(keys: KeyStore, generation: Generation, erasures: Sequence[Job]) -> None:
    """Every payload of the erased items, and those of the identity's attempts that never applied."""
    for job in erasures:
        with generation.catalogue.using(job.subject) as shard:
            shard.commit(job.subject)
            for fact in shard.stored_facts(among("log_offset", [job.log_offset]), payloads=False):
                for event in fact.events:
                    if isinstance(event, ErasureRequested) and event.scope == "identity":
                        keys.destroy_epochs(fact.subject, fact.epoch, event.erasure_id)
                    elif isinstance(event, ErasureRequested):
                        where = Where(_DOOMED, (fact.subject, fact.epoch, list(event.item_ids)))
                        doomed = shard.stored_facts(where, payloads=False)
                        keys.destroy({each.key_id for each in doomed if each.key_id}, event.erasure_id)
