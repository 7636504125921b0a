"""Handoffs, decisions and verification results as labelled Markdown bullets, and back again."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from daicho.text.regex import regex


class Label(NamedTuple):
    field: str
    text: str
    repeats: bool = False


Labels = tuple[Label, ...]

# In the order in which a fresh agent needs them, since a tight budget drops the last.
HANDOFF: Labels = (
    Label("summary", "Summary"),
    Label("commit", "Commit"),
    Label("branch", "Branch"),
    Label("tests", "Tests"),
    Label("lint", "Lint"),
    Label("next_steps", "Next step", repeats=True),
    Label("in_progress", "In progress", repeats=True),
    Label("blocked", "Blocked", repeats=True),
    Label("known_issues", "Known issue", repeats=True),
    Label("closed_issues", "Closed issue", repeats=True),
    Label("done", "Done", repeats=True),
    Label("uncommitted", "Uncommitted", repeats=True),
)
DECISION: Labels = (
    Label("what", "Decision"),
    Label("why", "Why"),
    Label("rejected", "Rejected", repeats=True),
    Label("constraints", "Constraint", repeats=True),
    Label("key", "Key"),
)
VERIFICATION: Labels = (
    Label("commit", "Commit"),
    Label("failed", "Failed", repeats=True),
    Label("passed", "Passed", repeats=True),
    Label("notes", "Notes"),
)

_LINE_BREAK = regex("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def bullet(text: str) -> str:
    """Further lines are indented, so that no text can pass for a heading or for another bullet."""
    return "- " + _LINE_BREAK.sub("\n  ", text.strip()) + "\n"


def bullets(labels: Labels, fields: Mapping[str, object]) -> list[str]:
    written = []
    for label in labels:
        value = fields.get(label.field)
        written += [bullet(f"{label.text}: {each}") for each in (value if isinstance(value, list) else [value]) if each]
    return written


def fields_of(labels: Labels, texts: Iterable[str], unlabelled: str) -> dict[str, object]:
    """The fields that the texts of some bullets give. A text with no label adds to the field `unlabelled`."""
    by_text = {label.text.lower(): label for label in labels}
    found: dict[Label, list[str]] = {}
    fallback = next(label for label in labels if label.field == unlabelled)
    for text in texts:
        name, _, rest = text.partition(":")
        if (name := " ".join(name.lower().split())) not in by_text:
            found.setdefault(fallback, []).append(text)
        elif rest.strip():
            found.setdefault(by_text[name], []).append(rest.strip())
    return {label.field: values if label.repeats else "\n".join(values) for label, values in found.items()}
