"""Handoffs, decisions, verification results and the briefing.

Requests also take the other names that a writer would guess for a field, and one line in place of a list.
"""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from daicho.schemas.wire.fields import Domain, Domains, Name, PageSize, Reply, Request, Text
from daicho.schemas.words import DEFAULT_DOMAIN, Verdict

HANDOFFS, DECISIONS, VERIFICATIONS = "handoffs", "decisions", "verifications"
"""The collections of their documents."""

_PASSED = ("pass", "passed", "passing", "ok", "success", "green", "clean", "true")
_FAILED = ("fail", "failed", "failing", "failure", "error", "red", "false")


def _as_text(value: object) -> object:
    """`{"passed": 41, "failed": 2}` reads as "passed: 41; failed: 2"."""
    if isinstance(value, bool):
        return "passing" if value else "failing"
    if isinstance(value, dict) and value:
        return "; ".join(f"{name}: {part}" for name, part in value.items())
    return None if isinstance(value, str) and not value.strip() else value


def _as_lines(value: object) -> object:
    lines = map(_as_text, value if isinstance(value, list | tuple) else [value])
    return [line for line in lines if line is not None]


def _as_checks(value: object) -> object:
    """Also `[{"name": "lint", "passed": true}]`, and words such as "pass" in place of true."""
    if isinstance(value, list) and all(isinstance(each, dict) and isinstance(each.get("name"), str) for each in value):
        value = {each["name"]: each.get("passed", each.get("status", each.get("result"))) for each in value}
    if not isinstance(value, dict):
        return value
    words = dict.fromkeys(_PASSED, True) | dict.fromkeys(_FAILED, False)
    return {name: words.get(str(result).lower(), result) for name, result in value.items()}


def _named(*names: str, about: str, **options: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), description=about, **options)


Line = Annotated[Text | None, BeforeValidator(_as_text)]
Lines = Annotated[list[Text], BeforeValidator(_as_lines), Field(default_factory=list, max_length=1000)]
Checks = Annotated[dict[Name, bool], Field(default_factory=dict, max_length=1000), BeforeValidator(_as_checks)]
_COMMIT = ("commit", "git_commit", "commit_sha", "commit_hash", "sha")


class _Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, defer_build=True)


class HandoffFields(_Fields):
    summary: Line = _named("summary", "content", "notes", about="Where the work stands", default=None)
    commit: Name | None = _named(*_COMMIT, about="The output of `git rev-parse HEAD`", default=None)
    branch: Name | None = _named("branch", "git_branch", about="The git branch", default=None)
    uncommitted: Lines = _named("uncommitted", "uncommitted_files", about="Files with uncommitted changes")
    tests: Line = _named(
        "tests", "test", "test_state", "test_status", "tests_state", about="Such as `41 pass, 2 fail`", default=None
    )
    lint: Line = _named("lint", "lint_state", "lint_status", about="Such as `clean`", default=None)
    done: Lines = _named("done", "completed", about="What is finished")
    in_progress: Lines = _named("in_progress", "doing", about="What is started, and how far it got")
    blocked: Lines = _named("blocked", "blockers", about="What can't go on, and on what it waits")
    known_issues: Lines = _named("known_issues", "issues", about="New faults and traps. Earlier ones stay until closed")
    closed_issues: Lines = _named(
        "closed_issues", "resolved_issues", "fixed_issues", about="Known issues that are gone, each by its text"
    )
    next_steps: Lines = _named("next_steps", "next", about="What to do next, in order")


class DecisionFields(_Fields):
    what: Text = _named("what", "decision", "content", "title", about="What was decided")
    why: Text = _named("why", "reason", "rationale", about="The reasons. They are kept word for word")
    rejected: Lines = _named(
        "rejected", "rejected_alternatives", "alternatives", about="The alternatives, and why each lost"
    )
    constraints: Lines = _named("constraints", about="What must hold for the decision to stand")
    key: Name | None = Field(None, description="Its topic. A newer decision on a key replaces the older")
    supersedes: Name | None = Field(None, description="The id of the decision that this one replaces")


class VerificationFields(_Fields):
    commit: Name | None = _named(*_COMMIT, about="The commit that was checked", default=None)
    passed: Lines = _named("passed", about="The names of the checks that passed")
    failed: Lines = _named("failed", about="The names of the checks that failed")
    notes: Line = _named("notes", "summary", "details", about="What a reader should know of the run", default=None)


class HandoffRequest(HandoffFields, Request):
    domain: Domain = DEFAULT_DOMAIN
    decisions: list[DecisionFields] = Field(
        default_factory=list, max_length=100, description="Decisions that are not yet recorded"
    )
    checks: Checks = _named("checks", "verification", about="Whether each check passed at the commit, by name")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not any(getattr(self, name) for name in HandoffFields.model_fields):
            raise ValueError("a handoff must say something: give summary, done, in_progress or next_steps")
        return self


class DecisionRequest(DecisionFields, Request):
    domain: Domain = DEFAULT_DOMAIN
    dry_run: bool = Field(False, description="Give the verdict and store nothing")


class VerificationRequest(VerificationFields, Request):
    domain: Domain = DEFAULT_DOMAIN
    checks: Checks = _named("checks", "results", about="In place of `passed` and `failed`: true or false, by name")

    @model_validator(mode="after")
    def _sorts_its_checks(self) -> Self:
        self.passed = list(dict.fromkeys([*self.passed, *(name for name, ok in self.checks.items() if ok)]))
        self.failed = list(dict.fromkeys([*self.failed, *(name for name, ok in self.checks.items() if not ok)]))
        if not self.passed and not self.failed:
            raise ValueError("name at least one check, in passed, failed or checks")
        if set(self.passed) & set(self.failed):
            raise ValueError("a check can't be in both passed and failed")
        return self


class RecordsRequest(Request):
    domain: Domains = DEFAULT_DOMAIN
    limit: PageSize = 100
    cursor: Name | None = None


class BriefingRequest(Request):
    domain: Domains = Field(DEFAULT_DOMAIN, description="The handoff is that of the first domain that has one")
    branch: Name | None = Field(None, description="The git branch to resume. One with no handoff gets the latest")
    utc_offset: int = Field(0, gt=-1440, lt=1440, description="The reader's time zone, in minutes east of UTC")
    max_tokens: int = Field(2000, ge=0, le=1_000_000, description="The most that `context` may hold")
    after: Name | None = Field(None, description="A position that the read must include")


class Kept(Reply):
    """What every record has from its document."""

    id: str
    domain: str
    author: str
    version: int
    recorded_at: datetime


class Handoff(Kept):
    summary: str | None = None
    commit: str | None = None
    branch: str | None = None
    uncommitted: list[str] = Field(default_factory=list)
    tests: str | None = None
    lint: str | None = None
    done: list[str] = Field(default_factory=list)
    in_progress: list[str] = Field(default_factory=list)
    blocked: list[str] = Field(default_factory=list)
    known_issues: list[str] = Field(default_factory=list)
    closed_issues: list[str] = Field(
        default_factory=list, description="Closed, though another branch's handoff has them"
    )
    next_steps: list[str] = Field(default_factory=list)


class Decision(Kept):
    what: str
    why: str = ""
    rejected: list[str] = Field(default_factory=list)
    constraints: list[str] = Field(default_factory=list)
    key: str | None = None


class Verification(Kept):
    commit: str | None = None
    passed: list[str] = Field(default_factory=list)
    failed: list[str] = Field(default_factory=list)
    notes: str | None = None


class Recorded(Reply):
    """The gate's verdict. `reasons` also names what was masked in a record that was stored."""

    status: Verdict
    reasons: list[str]
    proposal_id: str | None = Field(None, description="Names a refused or held proposal")
    position: str | None


class DecisionRecorded(Recorded):
    decision: Decision | None


class VerificationRecorded(Recorded):
    verification: Verification | None


class HandoffRecorded(Recorded):
    """The decisions and the checks that came with the handoff each have a verdict of their own."""

    handoff: Handoff | None
    decisions: list[DecisionRecorded]
    checks: VerificationRecorded | None
    open_issues: list[str] = Field(default_factory=list, description="The domain's known issues that are not closed")


class DecisionPage(Reply):
    decisions: list[Decision]
    cursor: str | None


class VerificationPage(Reply):
    verifications: list[Verification]
    cursor: str | None


class HandoffPage(Reply):
    handoffs: list[Handoff]
    cursor: str | None


class Briefing(Reply):
    context: str = Field(description="Text that is ready for a prompt. It changes only when what it shows does")
    tokens: int
    commit: str | None = Field(description="The commit of the last handoff")
    branch: str | None
    omitted: int = Field(description="How many items did not fit")
    withheld: dict[str, int] = Field(default_factory=dict, description="How many items wait for consent, by category")
