"""The text of PROGRESS.md and DECISIONS.md."""

from collections.abc import Iterable

from daicho.schemas.wire.continuity import Decision, Handoff, Verification
from daicho.text.bullets import DECISION, HANDOFF, VERIFICATION, bullet, bullets

MARK = "<!-- daicho brief --write"
"""How both files start. It tells them from a user's own, which are never written over."""
_FIRST_LINE = f"{MARK} makes this file anew each time; run `daicho import` on it first to keep your edits. -->\n"

DECISIONS_TITLE = "Decisions"
LAST_HANDOFF, LAST_VERIFICATION = "Last handoff", "Last verification"
OPEN_TASKS, STANDING_INSTRUCTIONS = "Open tasks", "Standing instructions"


def progress_text(
    handoff: Handoff | None, checks: Verification | None, tasks: Iterable[str], instructions: Iterable[str]
) -> str:
    sections = {
        LAST_HANDOFF: bullets(HANDOFF, vars(handoff)) if handoff else [],
        LAST_VERIFICATION: bullets(VERIFICATION, vars(checks)) if checks else [],
        OPEN_TASKS: [bullet(f"[ ] {task}") for task in tasks],
        STANDING_INSTRUCTIONS: list(map(bullet, instructions)),
    }
    return _file("Progress", sections.items())


def decisions_text(oldest_first: Iterable[Decision]) -> str:
    """A decision that fits on one line is its own heading."""
    sections = []
    for decision in oldest_first:
        heading = decision.what.strip().splitlines()[0].strip()
        sections.append(
            (heading, bullets(DECISION, vars(decision) | ({"what": None} if heading == decision.what else {})))
        )
    return _file(DECISIONS_TITLE, sections)


def _file(title: str, sections: Iterable[tuple[str, list[str]]]) -> str:
    return f"{_FIRST_LINE}# {title}\n" + "".join(
        f"\n## {name}\n\n{''.join(lines)}" for name, lines in sections if lines
    )
