"""The import command: many lines in one request, of which a bad one loses no other."""

from functools import partial

from daicho.auth.callers import Caller
from daicho.errors import Invalid, TooLarge
from daicho.ledger.keys.vault import Vault
from daicho.producers.gate.gate import Gate
from daicho.producers.gate.limits import check_size
from daicho.producers.importing.intake import consent, continuity, documents, edits, memories, messages, statements
from daicho.producers.importing.intake.steps import Context, Step
from daicho.producers.writer.writer import Writer
from daicho.schemas.wire.fields import parse
from daicho.schemas.wire.transfer import (
    LINE_TYPES,
    ConsentLine,
    DocumentLine,
    FileLine,
    Imported,
    ImportRequest,
    LineVerdict,
    MemoryLine,
    MessageLine,
    StatementLine,
)
from daicho.schemas.words import ALL_DOMAINS
from daicho.settings.all import Settings

_WORST_FIRST = ("rejected", "needs_consent", "stored", "duplicate")


class Imports:
    def __init__(self, writer: Writer, vault: Vault, gate: Gate, settings: Settings) -> None:
        self._writer = writer
        self._vault = vault
        self._gate = gate
        self._settings = settings

    def take_in(self, caller: Caller, request: ImportRequest) -> Imported:
        caller.require("agent")
        check_size("lines", len(request.lines), self._settings, "max_messages")
        context = Context(
            caller,
            self._writer.epoch(caller),
            self._vault,
            self._gate,
            self._settings,
            request.dry_run,
            partial(self._writer.preview, caller),
        )
        planned = [_plan(context, fields) for fields in request.lines]
        commands = [step.command for steps in planned if isinstance(steps, list) for step in steps]
        position = None
        if request.dry_run:
            self._writer.preview(caller, commands)
        elif commands:
            position = str(max(receipt.position for receipt in self._writer.run_all(caller, commands)))
        return Imported(lines=[_verdict(steps) for steps in planned], position=position)


def _plan(context: Context, fields: dict[str, object]) -> list[Step] | Invalid:
    """A line of an export names its own authors and times, so only an owner may send one."""
    try:
        if str(fields.get("kind")) in continuity.KINDS:
            return continuity.steps(context, fields)
        if (model := LINE_TYPES.get(str(fields.get("kind")))) is None:
            raise Invalid(f"kind: must be one of {', '.join([*LINE_TYPES, *continuity.KINDS])}")
        line = parse(model, fields)
        domain = ALL_DOMAINS if isinstance(line, ConsentLine) else line.domain
        context.caller.require("agent" if isinstance(line, StatementLine | FileLine) else "owner", domain)
        match line:
            case ConsentLine():
                return consent.steps(context, line)
            case StatementLine():
                return statements.steps(context, line)
            case FileLine():
                return edits.steps(context, line)
            case MemoryLine():
                return memories.steps(context, line)
            case MessageLine():
                return messages.steps(context, line)
            case DocumentLine():
                return documents.steps(context, line)
    except Invalid as error:
        return error


def _verdict(steps: list[Step] | Invalid) -> LineVerdict:
    """Of a memory's versions, the one that fared worst speaks for all, so that no loss goes untold."""
    if isinstance(steps, Invalid):
        return LineVerdict(status="too_large" if isinstance(steps, TooLarge) else "invalid", reasons=[str(steps)])
    return min((step.verdict for step in steps if step.verdict), key=lambda each: _WORST_FIRST.index(each.status))
