"""The nodes of a cluster, and the inboxes through which agents publish to it."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from daicho.schemas.wire.fields import Name, Reply

PartitionState = Literal["serving", "embedding", "loading", "leaving", "stored", "unserved"]


class HeldPartition(Reply):
    partition: int
    node_id: str | None = Field(description="Null if no node has the partition")
    state: PartitionState = Field(
        description="`embedding` is served by keyword until its vectors are made. `loading` is being read from the "
        "ledger. `leaving` is served until its new holder is ready. `stored` is in the files of a node that does not "
        "serve it"
    )
    lag: int | None = Field(description="Its records that the node has not folded yet; null if that is unknown")


class ClusterNode(Reply):
    id: str = Field(description="As in the node's /v1/status, and in the file `node-id` of its data directory")
    joined_at: datetime
    retired_at: datetime | None
    pending_erasures: int = Field(description="The erasures that wait for this node to purge")
    answering: bool = Field(description="Whether this is the node that gave this reply")
    state: Literal["running", "leaving", "stopped", "unreachable", "unknown"] = Field(
        "unknown", description="It is `unknown` for a node of the first release"
    )
    replica_set: str | None = None
    url: str | None = Field(None, description="Where the other nodes reach it")
    partitions: list[HeldPartition] = Field([], description="Those of which it has files")


class ClusterNodes(Reply):
    nodes: list[ClusterNode]


class InboxRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    key_id: Name = Field(description="The id of the API key with which the inbox's events act")
    principal: Annotated[str, StringConstraints(max_length=500, pattern=r"^[A-Za-z]+:[^*\x00-\x1f]+$")] | None = Field(
        None, description="A Kafka principal, such as `User:planner`, to be given the ACL for writing to the inbox"
    )
    retention_hours: float = Field(24, ge=0.1, le=168, description="For how long the topic keeps its unscreened text")


class Inbox(Reply):
    key_id: str
    identity: str | None = Field(description="Null if no key has this id")
    topic: str
    waiting: int = Field(description="Records that no node has reported as handled yet")


class Inboxes(Reply):
    inboxes: list[Inbox]


class InboxOutcome(Reply):
    command_id: str
    status: str = Field(description="`stored`, `duplicate`, `rejected`, `needs_consent`, `done` or `refused`")
    reasons: list[str] = Field(description="The gate's rule ids or, for a refusal, the problem's code")
    item_ids: list[str] = Field(description="The memory that was stored, repeated or forgotten, or the proposal")
    detail: str | None = Field(description="Why it was refused")
    handled_at: datetime
    position: str
