"""What a model should do next, after each kind of refusal."""

from pydantic import BaseModel

from daicho import errors
from daicho.schemas.wire.continuity import HandoffRecorded, Recorded
from daicho.schemas.wire.memories import Remembered
from daicho.schemas.wire.messages import Ingested
from daicho.schemas.words import is_sensitive

_AFTER_FAILURE: tuple[tuple[type[errors.DaichoError], str], ...] = (
    (errors.TooLarge, "Nothing was stored. Split it into smaller parts, and send each."),
    (errors.Invalid, "Nothing was changed. Correct the arguments and call again."),
    (errors.Unauthenticated, "Do not retry. Tell the user that the memory server needs a valid key."),
    (errors.Forbidden, "Do not retry. Keep to what this credential may do, or ask the user for wider access."),
    (errors.NotFound, "Find a current id with `recall` or `list_memories`."),
    (errors.Conflict, "Read the item again, and retry if the change still applies."),
    (errors.Unavailable, "Wait a few seconds and send the same call again; it will not be stored twice."),
)
_MOST_NOTICES = 10


def advice_on_failure(error: errors.DaichoError) -> str:
    fitting = (advice for kind, advice in _AFTER_FAILURE if isinstance(error, kind))
    return next(fitting, "Go on without memory, and tell the user of this failure.")


def advice_on_verdict(status: str, reasons: list[str]) -> str | None:
    """None if it was stored as written."""
    masked = ", ".join(reason.removeprefix("masked:") for reason in reasons if reason.startswith("masked:"))
    causes = [reason for reason in reasons if not reason.startswith("masked:")]
    if status in ("stored", "duplicate") and (held := ", ".join(filter(is_sensitive, reasons))):
        return (
            f"Stored, except what is sensitive ({held}). That shows as [WITHHELD] until the user consents, which you "
            "can't do. Tell the user to review it with `daicho proposals` or in the console. Do not reword it to get "
            "it through."
        )
    if status == "duplicate":
        return "This is already stored, so there is nothing more to do."
    if status == "needs_consent":
        return (
            f"Not stored yet: it is sensitive ({', '.join(causes)}), and waits for the user's consent, which you "
            "can't give. Tell the user to review it with `daicho proposals` or in the console. Do not reword it to "
            "get it through."
        )
    if status == "rejected":
        return " ".join(["Not stored.", *dict.fromkeys(map(_after_refusal, causes))])
    if masked:
        return f"Stored with parts masked ({masked}). They can't be read back, so say where to find them instead."
    return None


def advice_on_reply(reply: BaseModel) -> str | None:
    """None unless the gate did something other than store all as written, or there is something to decide."""
    verdicts: list[tuple[str, str, list[str]]] = []
    if isinstance(reply, Remembered | Recorded):
        verdicts.append(("", reply.status, reply.reasons))
    if isinstance(reply, HandoffRecorded):
        verdicts += [(f"decisions[{at}]: ", each.status, each.reasons) for at, each in enumerate(reply.decisions)]
        verdicts += [("checks: ", reply.checks.status, reply.checks.reasons)] if reply.checks else []
    if isinstance(reply, Ingested):
        verdicts += [(f"messages[{each.index}]: ", each.status, each.reasons) for each in reply.notices]
    lines = [place + advice for place, status, reasons in verdicts if (advice := advice_on_verdict(status, reasons))]
    if len(lines) > _MOST_NOTICES:
        lines[_MOST_NOTICES:] = [f"The result lists {len(lines) - _MOST_NOTICES} more."]
    if isinstance(reply, Remembered) and reply.memory and reply.related:
        lines.append(
            f"If this makes any memory in `related` untrue, call `supersede` with `id` {reply.memory.id} and that "
            "memory's id as `supersedes`. If both can be true, do nothing."
        )
    return "\n".join(lines) or None


def _after_refusal(cause: str) -> str:
    if cause == "uncertain":
        return "It reads as a guess: confirm it first and then state it plainly, or store a task to check it."
    if cause.startswith("sensitive:"):
        return f"This server keeps nothing of that kind ({cause}): leave that part out, and tell the user."
    return f"It holds something that must not be kept ({cause}): send it again without that, saying where it is found."
