"""A digest of what the read models hold. It leaves out positions, so a copy of the ledger on another log agrees."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from hashlib import sha256

from pydantic import BaseModel
from pydantic_core import to_json

from daicho.projections.fold.fact import Fact
from daicho.projections.store.files.records import micros
from daicho.projections.store.files.shard_file import Where
from daicho.projections.store.generation import Generation
from daicho.schemas.codec import first_fields
from daicho.schemas.record import SYSTEM_SUBJECT


class Digest:
    """Of each identity's records before a cut, in order. The node's own records are left out."""

    def __init__(self, generation: Generation, cut: Mapping[int, int], subject: str | None = None) -> None:
        """Nothing may be moving the generation's identities to other shards meanwhile."""
        self.records: Counter[str] = Counter()
        self.is_damaged = bool(generation.catalogue.condemned())
        """Whether a shard is condemned, or a row does not match its checksum."""
        self._chains: dict[str, bytes] = {}
        whose = Where("subject = ?", (subject,)) if subject else Where("subject != ?", (SYSTEM_SUBJECT,))
        for shard in generation.shards():
            if subject is None or shard.key == generation.catalogue.key_of(subject):
                shard.commit()
                for rows in shard.file.pages(whose & Where("log_offset < ?", (cut.get(shard.partition, 0),))):
                    intact = [row.fact(shard.partition) for row in rows if row.is_intact()]
                    self.is_damaged |= len(intact) < len(rows)
                    for fact in shard.without_erased(intact):
                        self._add(fact)

    def leave_out(self, subjects: Collection[str]) -> None:
        for subject in subjects:
            self._chains.pop(subject, None)
            self.records.pop(subject, None)

    @property
    def chains(self) -> list[bytes]:
        """One for each identity."""
        return sorted(self._chains.values())

    def hex(self) -> str:
        return hex_of(self.chains)

    def _add(self, fact: Fact) -> None:
        events = [{"type": type(event).__name__} | _fields(event, type(event).__name__) for event in fact.events]
        payload = to_json(_fields(fact.payload, fact.payload.avro_name)).decode() if fact.payload else None
        envelope = fact.command_id, fact.actor, micros(fact.at), fact.epoch, fact.version, fact.outcome
        content = to_json((*envelope, to_json(events).decode(), fact.item_id, fact.key_id, payload))
        self._chains[fact.subject] = sha256(self._chains.get(fact.subject, fact.subject.encode()) + content).digest()
        self.records[fact.subject] += 1


def hex_of(chains: Iterable[bytes]) -> str:
    return sha256(b"".join(sorted(chains))).hexdigest()


def _fields(model: BaseModel, name: str) -> dict[str, object]:
    """A field that a later release added counts only where it is used, so an upgrade changes no digest."""
    first, defaults = first_fields(name), type(model).model_fields
    return {
        field: value
        for field in defaults
        for value in [getattr(model, field)]
        if field in first or value != defaults[field].get_default(call_default_factory=True)
    }
