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

DEFAULT_DOMAIN = "general"
ALL_DOMAINS = "*"
