"""The text of PROGRESS.md and DECISIONS.md."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import quote, unquote

from daicho.schemas.wire.continuity import Decision, Handoff, Verification
from daicho.schemas.wire.memories import Memory
from daicho.schemas.words import DEFAULT_DOMAIN
from daicho.text.bullets import DECISION, HANDOFF, VERIFICATION, bullet, bullets
from daicho.text.regex import regex

MARK = "<!-- daicho brief --write"
"""How both files start. It tells them from a user's own, which are never written over."""
_FIRST_LINE = f"{MARK} makes this file anew each time; run `daicho import` on it first to keep your edits. -->\n"
_NAMES_DOMAIN = regex(r"<!--\sdomain:\s(\S+)\s-->\s*$")

DECISIONS_TITLE = "Decisions"
LAST_HANDOFF, LAST_VERIFICATION = "Last handoff", "Last verification"
OPEN_TASKS, STANDING_INSTRUCTIONS = "Open tasks", "Standing instructions"


def progress_text(
    home: str,
    handoff: Handoff | None,
    checks: Verification | None,
    tasks: Iterable[Memory],
    instructions: Iterable[Memory],
) -> str:
    """`home` is the file's domain. A section from any other names its own, so that import puts it back there."""
    sections: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    if handoff:
        sections[LAST_HANDOFF, handoff.domain] = bullets(HANDOFF, vars(handoff))
    if checks:
        sections[LAST_VERIFICATION, checks.domain] = bullets(VERIFICATION, vars(checks))
    for task in tasks:
        sections[OPEN_TASKS, task.domain].append(bullet(f"[ ] {task.content}"))
    for instruction in instructions:
        sections[STANDING_INSTRUCTIONS, instruction.domain].append(bullet(instruction.content))
    return _file("Progress", home, [(*place, lines) for place, lines in sections.items()])


def decisions_text(home: str, oldest_first: Iterable[Decision]) -> str:
    """A decision that fits on one line is its own heading."""
    sections = []
    for decision in oldest_first:
        heading = decision.what.strip().splitlines()[0].strip().replace("<!--", "&lt;!--")
        lines = bullets(DECISION, vars(decision) | ({"what": None} if heading == decision.what else {}))
        sections.append((heading, decision.domain, lines))
    return _file(DECISIONS_TITLE, home, sections)


def split_heading(text: str) -> tuple[str, str | None]:
    """A heading's words, and the domain that it names."""
    match = _NAMES_DOMAIN.search(text)
    return (text[: match.start()].strip(), unquote(match[1])) if match else (text.strip(), None)


def _file(title: str, home: str, sections: Iterable[tuple[str, str, list[str]]]) -> str:
    return f"{_FIRST_LINE}# {_heading(title, home, DEFAULT_DOMAIN)}\n" + "".join(
        f"\n## {_heading(name, domain, home)}\n\n{''.join(lines)}" for name, domain, lines in sections if lines
    )


def _heading(name: str, domain: str, implied: str) -> str:
    return name if domain == implied else f"{name} <!-- domain: {quote(domain, safe=':/@')} -->"
