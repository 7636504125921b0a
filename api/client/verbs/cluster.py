"""The clients' verbs for nodes and inboxes. All but `outcome` need an operator."""

from daicho.api.client.calls import Call, given, segment, verb
from daicho.schemas.wire.cluster import ClusterNode, ClusterNodes, Inbox, Inboxes, InboxOutcome


class ClusterVerbs:
    @verb
    def nodes(self) -> Call[ClusterNodes]:
        return Call("GET", "/v1/nodes", ClusterNodes)

    @verb
    def retire_node(self, id: str) -> Call[ClusterNode]:
        """Declare a node's files gone, so that erasures no longer wait for it."""
        return Call("DELETE", f"/v1/nodes/{segment(id)}", ClusterNode)

    @verb
    def create_inbox(
        self, key_id: str, *, principal: str | None = None, retention_hours: float | None = None
    ) -> Call[Inbox]:
        """Create the topic through which an agent acts with an API key, and let a Kafka `principal` write to it."""
        return Call("POST", "/v1/inboxes", Inbox, given(locals()))

    @verb
    def inboxes(self) -> Call[Inboxes]:
        return Call("GET", "/v1/inboxes", Inboxes)

    @verb
    def delete_inbox(self, key_id: str) -> Call[Inbox]:
        return Call("DELETE", f"/v1/inboxes/{segment(key_id)}", Inbox)

    @verb
    def outcome(self, command_id: str, *, key_id: str | None = None) -> Call[InboxOutcome]:
        """What became of an event in this key's inbox. Raises NotFound until a node has handled it."""
        return Call("GET", f"/v1/outcomes/{segment(command_id)}", InboxOutcome, given(locals(), "command_id"))
