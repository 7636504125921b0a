"""Handoffs, decisions and verification results, read out of their documents."""

from collections.abc import Iterable
from typing import TypeVar

from pydantic import ValidationError

from daicho.schemas.wire.continuity import Decision, Handoff, Kept, Verification
from daicho.schemas.wire.documents import Document

_Kept = TypeVar("_Kept", bound=Kept)
_TEXT_FIELD: dict[type[Kept], str] = {Handoff: "summary", Decision: "what", Verification: "notes"}


def record_of(kind: type[_Kept], document: Document) -> _Kept:
    """Anyone may write to any collection, so a document of another shape shows as its text."""
    common = {name: getattr(document, name) for name in ("id", "domain", "author", "version")}
    common["recorded_at"] = document.updated_at
    try:
        if document.attributes.keys() & (kind.model_fields.keys() - Kept.model_fields.keys()):
            return kind.model_validate(document.attributes | common)
    except ValidationError:
        pass
    return kind.model_validate({_TEXT_FIELD[kind]: document.content} | common)


def latest_checks(newest_first: Iterable[Verification]) -> Verification | None:
    """The last run, with each other check's last result at the same commit."""
    runs = list(newest_first)
    if not runs:
        return None
    results: dict[str, bool] = {}
    for run in runs:
        if (run.commit, run.domain) == (runs[0].commit, runs[0].domain):
            results = dict.fromkeys(run.passed, True) | dict.fromkeys(run.failed, False) | results
    passed = sorted(name for name, ok in results.items() if ok)
    return runs[0].model_copy(update={"passed": passed, "failed": sorted(results.keys() - set(passed))})
