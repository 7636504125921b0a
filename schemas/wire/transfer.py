"""The lines of an export, and the request that takes them in again."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from daicho.schemas.wire.documents import DocumentName
from daicho.schemas.wire.fields import AnyText, Domain, JsonObject, Name, Reason, Reply, Request, Text, Time
from daicho.schemas.wire.memories import HistoryEvent, MemoryState
from daicho.schemas.words import DEFAULT_DOMAIN, Extraction, ForgetCause, MemoryType, Origin, Speaker, Verdict

Names = Annotated[list[Name], Field(max_length=2000)]
Tally = Annotated[float, Field(ge=0, le=1e12)]
Consented = Annotated[bool, Field(description="The owner allowed this sensitive text, and is not asked again")]
Tokens = Annotated[
    list[Annotated[str, Field(pattern="^[0-9a-f]{0,32}$")]],
    Field(max_length=100_000, description="They tell masked addresses and numbers apart, and can't be read"),
]


class Part(BaseModel):
    """An unknown field is ignored, so that a format can grow without a new number."""

    model_config = ConfigDict(defer_build=True, hide_input_in_errors=True)


class Forgetting(Part):
    cause: ForgetCause = "asked"
    merged_into: Name | None = None
    reason: Reason = ""
    author: Reason = ""


class Supersession(Part):
    by: Name
    until: Time
    explicit: bool = False


class Wording(Part):
    """One version of a memory."""

    content: Text
    type: MemoryType
    key: Reason | None = None
    attributes: JsonObject = {}
    occurred_at: Time | None = None
    expires_at: Time | None = None
    author: Reason
    origin: Origin = "imported"
    session_id: Name | None = None
    turn_ids: Names = []
    request_id: Name
    summary: AnyText | None = None
    questions: Annotated[list[Reason], Field(max_length=20)] = []
    reason: AnyText | None = None
    written_at: Time
    consented: Consented = False
    tokens: Tokens = []


class MemoryLine(Wording):
    """A memory as it now stands, with all that led to it."""

    kind: Literal["memory"] = "memory"
    format: Literal[1] = 1
    id: Name
    domain: Domain
    earlier: list[Wording] = Field([], description="Its earlier versions, oldest first")
    cites: Names = Field([], description="The ids of the messages that it rests on")
    derived_from: Names = []
    superseded: Supersession | None = None
    unchanged_by: list[Name] = Field([], description="The ids of later memories that were found to leave it true")
    earlier_on_key: int = Field(0, description="How many memories before it in the export take turns on its key")
    forgotten: Forgetting | None = None
    closed_at: Time | None = None
    pinned: bool = False
    helped: Tally = 0
    harmed: Tally = 0
    state: MemoryState = Field("current", description="For readers: import works it out again")
    events: list[HistoryEvent] = Field([], description="For readers: import does not replay them")


class MessageLine(Part):
    kind: Literal["message"] = "message"
    format: Literal[1] = 1
    id: Name
    content: Text
    role: Speaker
    name: Reason | None = None
    domain: Domain
    session_id: Name
    turn_id: Name | None = None
    timestamp: Time | None = None
    author: Reason
    written_at: Time
    extract: Extraction = Field("none", description="The extraction that was still to be done")
    forgotten: Forgetting | None = None
    consented: Consented = False
    tokens: Tokens = []


class DocumentLine(Part):
    """One version of a document. All of them together could be larger than a request."""

    kind: Literal["document"] = "document"
    format: Literal[1] = 1
    id: Name
    version: int = Field(ge=1)
    domain: Domain
    collection: Name
    name: DocumentName
    content: AnyText
    attributes: JsonObject = {}
    expires_at: Time | None = None
    searchable: bool = True
    author: Reason
    written_at: Time
    created_at: Time = Field(description="When its first version was written")
    last_name: DocumentName = Field(description="The name of its newest version")
    deleted: bool = False
    consented: Consented = False
    tokens: Tokens = []


class ConsentLine(Part):
    """The sensitive categories that the identity stores without asking."""

    kind: Literal["consent"] = "consent"
    format: Literal[1] = 1
    id: Name
    categories: Names


class StatementLine(Part):
    """A memory from a file that is not an export. Sending it again changes nothing."""

    kind: Literal["statement"] = "statement"
    content: Text
    type: MemoryType = "fact"
    domain: Domain = DEFAULT_DOMAIN
    key: Name | None = None
    attributes: JsonObject = {}
    occurred_at: Time | None = None
    expires_at: Time | None = None
    closed: bool = False
    session_id: Name | None = None
    turn_id: Name | None = None
    repeat: int = Field(0, description="How often the file said this before, for a key that returns to an old value")
    file: Name | None = Field(
        None, description="Stands for its file, which a `file` line then brings memory in line with"
    )
    bare: Text | None = Field(None, description="It without its lead-in. If that was erased or forgotten, so is this")
    trusted: bool = Field(False, description="A person wrote it as a rule, so it is not judged for guesses")
    local_time: bool = Field(False, description="`occurred_at` had no zone, so it is the same line in any zone")


class NewWording(Part):
    """A statement that this import stored. `context` is the start of it that comes from headings."""

    id: Name
    content: Text
    context: AnyText = ""
    line: int = 0


class FileLine(Part):
    """The end of a file, sent after its statements. Its earlier lines that are not among `ids` are retired."""

    kind: Literal["file"] = "file"
    file: Name
    domain: Domain = DEFAULT_DOMAIN
    ids: list[Name] = Field(description="The id in the verdict of each of its statements")
    added: list[NewWording] = Field([], max_length=1000, description="The statements that may replace an earlier line")


Line = MemoryLine | MessageLine | DocumentLine | ConsentLine | StatementLine | FileLine
LINE_TYPES: dict[str, type[Line]] = {
    "memory": MemoryLine,
    "message": MessageLine,
    "document": DocumentLine,
    "consent": ConsentLine,
    "statement": StatementLine,
    "file": FileLine,
}


class ImportRequest(Request):
    lines: list[dict[str, Any]] = Field(min_length=1, description="Lines of an export, or statements, in order")
    dry_run: bool = Field(False, description="Give the verdicts and store nothing")


class LineVerdict(Reply):
    """The one reason of a line that is `invalid` or `too_large` names the field."""

    status: Verdict | Literal["invalid", "too_large"]
    reasons: list[str] = Field(default_factory=list)
    id: str | None = Field(None, description="The id that the item has here")
    superseded: list[str] = Field([], description="For a `file` line: the memories of lines that were changed")
    forgotten: list[str] = Field([], description="For a `file` line: the memories of lines that were removed")
    spared: list[str] = Field([], description="For a `file` line: those that stay because they were corrected here")


class Imported(Reply):
    lines: list[LineVerdict]
    position: str | None = Field(description="Null if nothing was written")
