"""The small closed vocabularies that the ledger and the public interface share."""

from typing import Literal

MemoryType = Literal["fact", "event", "instruction", "task"]
ItemKind = Literal["memory", "message", "document"]
Speaker = Literal["user", "assistant", "system", "developer", "tool", "function"]
Verdict = Literal["stored", "duplicate", "rejected", "needs_consent"]
Origin = Literal["written", "extracted", "imported", "consolidated"]
Extraction = Literal["none", "memories", "lessons"]
ForgetCause = Literal["asked", "faded", "expired", "merged"]
Use = Literal["idle", "occasional", "regular"]
ErasureScope = Literal["item", "session", "domain", "identity", "consent", "retention"]
Role = Literal["reader", "agent", "owner", "operator"]

CATEGORIES = ("health", "address", "finance", "secret", "listed")
"""The kinds of sensitive text. `secret` is one that no pattern could mask, and `listed` has an operator's term."""

DEFAULT_DOMAIN = "general"
ALL_DOMAINS = "*"


def is_sensitive(reason: str) -> bool:
    """Whether one of a verdict's reasons names a sensitive category, as `sensitive:health` does."""
    return reason.startswith("sensitive:")
