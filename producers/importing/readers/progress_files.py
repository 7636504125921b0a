"""PROGRESS.md and DECISIONS.md as `daicho brief --write` makes them, with any edits that a person has made since."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from daicho.producers.importing.readers.decoding import UNDECODABLE, UNDECODABLE_REASON
from daicho.producers.importing.readers.items import BadLine, Exported, Hints, Item, Memory, Skipped
from daicho.producers.importing.readers.sources import Source
from daicho.schemas.words import DEFAULT_DOMAIN
from daicho.text import bullets, progress_files

_CHECK_BOX = re.compile(r"\[([\sxX])\]\s")
_HEADING = re.compile(r"(##?)\s")
_BULLET = re.compile(r"\A[-*+]\s")
_RECORDS = {
    progress_files.LAST_HANDOFF: ("handoff", bullets.HANDOFF),
    progress_files.LAST_VERIFICATION: ("verification", bullets.VERIFICATION),
}


@dataclass
class _Section:
    title: str
    heading: str
    domain: str
    line: int
    texts: dict[int, str] = field(default_factory=dict)


def recognises(head: str) -> bool:
    return _plain(head.lstrip()[:100]).startswith(progress_files.MARK)


def read(source: Source, hints: Hints) -> Iterator[Item]:
    yield Skipped("file header")
    for section in _sections(source):
        if UNDECODABLE in "".join([section.heading, *section.texts.values()]):
            yield BadLine(section.line, UNDECODABLE_REASON)
        elif section.heading and section.title == progress_files.DECISIONS_TITLE:
            fields = bullets.fields_of(bullets.DECISION, section.texts.values(), unlabelled="why")
            yield Exported(
                {"kind": "decision", "what": section.heading, "domain": section.domain} | fields, section.line
            )
        elif _plain(section.heading) in _RECORDS:
            kind, labels = _RECORDS[_plain(section.heading)]
            unlabelled = "summary" if kind == "handoff" else "notes"
            fields = bullets.fields_of(labels, section.texts.values(), unlabelled)
            yield Exported({"kind": kind, "domain": section.domain} | fields, section.line)
        else:
            for line, text in section.texts.items():
                yield replace(_memory(section.heading, text, line), home=section.domain)


def _memory(heading: str, text: str, line: int) -> Memory:
    if _plain(heading) == progress_files.STANDING_INSTRUCTIONS:
        return Memory(text, "instruction", line=line)
    if box := _CHECK_BOX.match(text):
        return Memory(text[box.end() :], "task", closed=box[1] in "xX", line=line)
    if _plain(heading) == progress_files.OPEN_TASKS:
        return Memory(text, "task", line=line)
    return Memory(f"{heading}: {text}" if heading else text, line=line)


def _plain(text: str) -> str:
    """Some editors put in no-break spaces."""
    return " ".join(text.split())


def _sections(source: Source) -> list[_Section]:
    """A bullet goes on while its lines are indented or empty. Any other line starts a text of its own."""
    home = DEFAULT_DOMAIN
    sections = [_Section("", "", home, 1)]
    with source.text() as stream:
        for number, line in enumerate(stream, 1):
            line, section = line.rstrip("\r\n"), sections[-1]
            level = marks[1] if (marks := _HEADING.match(line)) else None
            if level == "#":
                title, domain = progress_files.split_heading(line[2:])
                sections.append(_Section(title, "", home := domain or home, number))
            elif level == "##":
                heading, domain = progress_files.split_heading(line[3:])
                sections.append(_Section(section.title, heading, domain or home, number))
            elif section.texts and (line.startswith("  ") or not line.strip()):
                section.texts[next(reversed(section.texts))] += "\n" + line[2:]
            elif line.strip() and not recognises(line):
                section.texts[number] = _BULLET.sub("", line)
    for section in sections:
        section.texts = {number: text.strip() for number, text in section.texts.items() if text.strip()}
    return sections
