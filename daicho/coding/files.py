"""Writes PROGRESS.md and DECISIONS.md. They hold everything, whatever the briefing's budget."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from daicho.api.client import Client
from daicho.coding.replacing import replace_text
from daicho.errors import Conflict
from daicho.projections.queries.prompts.continuity import latest_checks
from daicho.projections.queries.prompts.handoffs import handoff_for, open_issues
from daicho.schemas.words import ALL_DOMAINS, DEFAULT_DOMAIN
from daicho.text.progress_files import MARK, decisions_text, progress_text


def write_progress_files(
    client: Client, domains: list[str], folder: Path, force: bool, branch: str | None = None
) -> list[Path]:
    """Neither is written if either is the user's own, unless by `force`."""
    progress, decisions = folder / "PROGRESS.md", folder / "DECISIONS.md"
    for path in (progress, decisions):
        if not force and path.exists() and (old := path.read_bytes().strip()) and MARK.encode() not in old[:100]:
            raise Conflict(f"{path} is not one that Daicho wrote: `daicho import` it, and then pass --force")

    def everything(page_of: Callable[..., Any], field: str) -> list[Any]:
        pages = [page_of(domain=domains, limit=1000)]
        while pages[-1].cursor:
            pages.append(page_of(domain=domains, limit=1000, cursor=pages[-1].cursor))
        return [item for page in pages for item in getattr(page, field)]

    def memories(type: Any) -> list[Any]:
        return everything(partial(client.list, type=type), "memories")

    home = DEFAULT_DOMAIN if domains[0] == ALL_DOMAINS else domains[0]
    handoffs = everything(client.handoffs, "handoffs")
    if handoff := handoff_for(branch, domains, handoffs):
        handoff = handoff.model_copy(update={"known_issues": list(open_issues(handoff.domain, handoffs))})
    checks = latest_checks(client.verifications(domain=domains, limit=1000).verifications)
    texts = {
        progress: progress_text(home, handoff, checks, memories("task"), memories("instruction")),
        decisions: decisions_text(home, reversed(everything(client.decisions, "decisions"))),
    }
    for path, text in texts.items():
        replace_text(path, text)
    return list(texts)
