"""The operator's commands on inboxes. An inbox is a Kafka topic whose name holds the id of an API key."""

from typing import TYPE_CHECKING

from daicho.auth.callers import Caller
from daicho.errors import Conflict, NotFound
from daicho.ledger.keys.store import KeyStore
from daicho.producers.commands.keys import record_action
from daicho.producers.writer.writer import Writer
from daicho.schemas.ids import is_id
from daicho.schemas.inbox import inbox_topic
from daicho.schemas.wire.cluster import Inbox, Inboxes, InboxRequest

if TYPE_CHECKING:
    from daicho.ledger.log.kafka.inboxes import SideTopics


class InboxAdmin:
    """`topics` is None where the ledger is embedded."""

    def __init__(self, topics: "SideTopics | None", ledger_topic: str, store: KeyStore, writer: Writer) -> None:
        self._topics = topics
        self._ledger_topic = ledger_topic
        self._store = store
        self._writer = writer

    def create(self, caller: Caller, request: InboxRequest) -> Inbox:
        """It can be repeated, to let another principal write. A topic that exists keeps its retention."""
        caller.require("operator")
        if self._topics is None:
            raise Conflict("inboxes are Kafka topics, and this ledger is embedded: see `daicho migrate to-kafka`")
        credential = self._store.credential(request.key_id) if is_id(request.key_id) else None
        if credential is None or not caller.covers(credential.domains):
            raise NotFound("key_id: there is no such key")
        if credential.revoked_at or credential.role == "reader":
            raise Conflict("key_id: the key can't write, being revoked or a reader's")
        topic = inbox_topic(self._ledger_topic, credential.id)
        if request.principal:
            self._topics.allow(topic, request.principal)
        self._topics.create(topic, 1, request.retention_hours)
        record_action(self._writer, caller.actor, "inbox.created", key=credential.id)
        return Inbox(key_id=credential.id, identity=credential.identity, topic=topic, waiting=0)

    def list(self, caller: Caller) -> Inboxes:
        caller.require("operator")
        found: dict[str, Inbox] = {}
        if topics := self._topics:
            for (topic, _), span in topics.backlog(topics.inboxes()).items():
                credential = self._store.credential(key_id := topics.key_of(topic))
                if not caller.covers(credential.domains if credential else None):
                    continue
                identity = credential.identity if credential else None
                inbox = found.setdefault(topic, Inbox(key_id=key_id, identity=identity, topic=topic, waiting=0))
                inbox.waiting += max(0, span.end - span.first)
        return Inboxes(inboxes=[*found.values()])

    def delete(self, caller: Caller, key_id: str) -> Inbox:
        inbox = next((each for each in self.list(caller).inboxes if each.key_id == key_id), None)
        if inbox is None or self._topics is None:
            raise NotFound("this key has no inbox")
        self._topics.delete(inbox.topic)
        record_action(self._writer, caller.actor, "inbox.deleted", key=key_id)
        return inbox
