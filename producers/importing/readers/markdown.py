"""Markdown notes. A bullet, paragraph or table row is a memory, and carries the headings that give it meaning."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from daicho.errors import TooLarge
from daicho.producers.importing.readers import times
from daicho.producers.importing.readers.decoding import UNDECODABLE, UNDECODABLE_REASON, tidy
from daicho.producers.importing.readers.items import BadLine, Hints, Item, Memory, MemoryType, Skipped, Unreadable
from daicho.producers.importing.readers.sources import Source
from daicho.text.sentences import sentences

# A document is parsed whole, at about 3 kB a line.
MAX_LINES = 100_000
MAX_CHARS = 8 * 2**20

_RULES_FILES = ("claude", "agents", "gemini", "copilot-instructions", "rules")
_LONGEST_LEAD_IN = 400
_LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")
_FRONT_MATTER = re.compile(r"\A\s*---\n[\w-]+:.*?\n---\n", re.DOTALL)
_MARKER = re.compile(r"^\s*(?:[-*+]|\d+[.)])")
_TYPED_BULLET = re.compile(r"^( *)(?:[・•]\s*|[-*+][\xa0\u3000])")
_CHECK_BOX = re.compile(r"\[([ xX]?)\]\s+")
_WHY = re.compile(r"\W*(why|because|reason|rationale|rejected|how to apply|理由)\b", re.IGNORECASE)
_DAY = re.compile(r"\d{4}[-/年]\d{1,2}[-/月]\d{1,2}")
_FILE_TITLE = re.compile(r"(project )?(memory|notes?|progress|decisions|claude|agents|メモ)(\.md)?", re.IGNORECASE)
_TASKS = re.compile(
    r"to-?do|to do|tasks|open tasks|next( steps)?|in progress|blocked|タスク|やること|作業中", re.IGNORECASE
)
_RULES = re.compile(r"\b(instructions|rules|conventions|guidelines)\b|ルール|規約|指示|禁止", re.IGNORECASE)
_DECISIONS = re.compile(r"decisions?( log)?|決定事項", re.IGNORECASE)
_ORDER = re.compile(r"\W*(always|never|do not|don't)\b|必ず", re.IGNORECASE)

_NAMES_WHAT_FOLLOWS = re.compile(r"\b(these|following|below)\b|以下|下記|次の|これら", re.IGNORECASE)
_POINTS_UP = re.compile(r"\bthe above\b|上記|以上[のは]", re.IGNORECASE)
_GOES_ON = re.compile(
    r"\W*(?:(?:also|and|nor|likewise|(?:this|that) includes|the same)\b|また|さらに|同様|以下も)", re.I
)
_TAG = re.compile(r"<[^<>]*>")
_NAMING_TAG = re.compile(r"<(?!(?:br|hr|p|div|details)>)([a-z][\w-]*)>")
# A <summary>, or a tag such as <forbidden>, labels what follows it, up to a closing tag.
_ONLY_MARKUP = re.compile(r"(?>(?:<summary>.{0,400}?</summary>|</?[a-z][\w-]*(?: open)?>|\s)+)", re.DOTALL)


@dataclass
class _Block:
    line: int
    text: str
    headings: tuple[str, ...]
    lead_in: str = ""
    done: bool | None = None  # None where there is no check box


def looks_like_markdown(head: str) -> bool:
    return bool(re.search(r"^#{1,6} \S", head, re.MULTILINE) and re.search(r"^ *([-*+]|\d+\.) \S", head, re.MULTILINE))


def read(source: Source, hints: Hints) -> Iterator[Item]:
    with source.text() as stream:
        text = stream.read(MAX_CHARS + 1)
    yield from read_text(text, source.path.name.lower().split(".")[0], hints)


def read_text(text: str, name: str, hints: Hints) -> Iterator[Item]:
    """`name` is that of the file, in lower case and with no extension."""
    if len(text) > MAX_CHARS or text.count("\n") > MAX_LINES:
        raise TooLarge(f"a Markdown file may have {MAX_LINES:,} lines and {MAX_CHARS:,} characters: split it")
    text = tidy(text)
    if front := _FRONT_MATTER.match(text):
        text = "\n" * front[0].count("\n") + text[front.end() :]
        yield Skipped("front matter")
    for block in _Outline(text, name == "decisions").blocks():
        if UNDECODABLE in "".join((block.text, block.lead_in, *block.headings)):
            yield BadLine(block.line, UNDECODABLE_REASON)
        elif block.text:
            yield _memory(block, name in _RULES_FILES, hints)


def _memory(block: _Block, instructs: bool, hints: Hints) -> Memory:
    headings = [heading for heading in block.headings if not _FILE_TITLE.fullmatch(heading)]
    context = " > ".join(filter(None, [*headings, block.lead_in]))
    kind: MemoryType = "fact"
    if block.done is not None or any(_TASKS.fullmatch(heading) for heading in block.headings[-1:]):
        kind = "task"
    elif instructs or _RULES.search(context) or _ORDER.match(block.text) or _ORDER.match(block.lead_in):
        kind = "instruction"
    joint = ":\n" if block.text.startswith(("```", "~~~")) or _MARKER.match(block.text) else ": "
    context = context and context + joint
    return Memory(
        context + block.text,
        kind,
        occurred_at=_day(headings, hints),
        closed=bool(block.done),
        context=context,
        bare=joint.join(filter(None, [" > ".join(headings), block.text])) if block.lead_in else None,
        trusted=instructs or kind == "instruction",
        line=block.line,
    )


def _day(headings: list[str], hints: Hints) -> datetime | None:
    for heading in reversed(headings):
        if found := _DAY.search(heading):
            with suppress(Unreadable):
                return times.parse(found[0], hints)
    return None


class _Outline:
    """Cuts a document into blocks. Text is taken from the source lines, so it stays as it was written."""

    def __init__(self, text: str, decisions: bool) -> None:
        self._lines = [line.rstrip() for line in text.split("\n")]
        self._decisions = decisions
        self._headings: list[tuple[int, str]] = []
        self._blocks: list[_Block] = []
        self._inherited: dict[int, str] = {}
        """By the level of a heading, the last words under it, where they introduce its subsections."""

    def blocks(self) -> list[_Block]:
        parsed = "\n".join(_TYPED_BULLET.sub(r"\1- ", line) for line in self._lines)
        tree = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").disable("inline").parse(parsed))
        section: list[SyntaxTreeNode] = []
        for node in tree.children:
            if node.type == "heading":
                left_open = self._section(section)
                level, section = int(node.tag[1]), []
                self._inherited[self._headings[-1][0] if self._headings else level] = left_open
                self._inherited = {above: words for above, words in self._inherited.items() if above < level}
                self._headings = [heading for heading in self._headings if heading[0] < level]
                self._headings.append((level, node.children[0].content.strip("*_:： ")))
            elif node.type != "hr" and not (node.type == "html_block" and node.content.lstrip().startswith("<!--")):
                section.append(node)
        self._section(section)
        return self._blocks

    def _section(self, nodes: list[SyntaxTreeNode]) -> str:
        """Returns the words at its end that point to what follows, if there are any."""
        if nodes and self._is_one_decision():
            self._add(nodes[0], "\n\n".join(self._source(node) for node in nodes))
            return ""
        start = list_start = len(self._blocks)
        above: list[str] = []  # the paragraphs since the last list
        outer = list(self._inherited.values())
        lead_in = last_lead_in = _lead_in([], *outer)
        label = ""  # the paragraph just above this node, or above its run of code, if it ends with a colon
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            text = self._source(node)
            if node.type in (*_LISTS, "table"):
                if above:
                    list_start = len(self._blocks)
                    # A table explains itself by its header, so only words that point to it govern it.
                    governing = above if node.type in _LISTS else list(filter(_points_down, above))
                    lead_in = _lead_in(governing, *([last_lead_in] if _GOES_ON.match(above[0]) else outer))
                    above, last_lead_in = [], lead_in
                if node.type == "table":
                    self._table(node, lead_in)
                else:
                    self._list(node, lead_in)
                label = ""
                continue
            if node.type == "html_block" and _ONLY_MARKUP.fullmatch(text):
                if words := _TAG.sub("", text).strip() or "".join(_NAMING_TAG.findall(text)[-1:]):
                    above.append(label := f"{words}:")
                elif "</" in text:
                    above, lead_in, label = [], _lead_in([], *outer), ""
                start = len(self._blocks)
                continue
            if node.type in ("paragraph", "blockquote"):
                if not above and _POINTS_UP.search(text) and not _points_down(text):
                    for block in self._blocks[list_start:]:
                        block.lead_in = _lead_in([text], block.lead_in)
                above.append(text)
                lead_in = _lead_in([], *outer)
            elif node.type in _CODE and above and not _announces(above[-1]):
                above.pop()  # it introduced the code
            if following and following.type in (*_LISTS, "table") and _only_introduces(node, text):
                continue
            if len(self._blocks) > start and (_WHY.match(text) or _illustrates(node)):
                self._blocks[-1].text += f"\n{text}"
            else:
                self._add(node, text, _lead_in([label]))
            if node.type not in _CODE or not (following and following.type in _CODE):
                label = text if node.type == "paragraph" and _ends_with_colon(text) else ""
        return _lead_in(above[-1:]) if above and nodes[-1].type == "paragraph" and _points_down(above[-1]) else ""

    def _is_one_decision(self) -> bool:
        """A decision under a heading of its own stays whole, so that it keeps its reasons."""
        if not self._headings:
            return False
        *above, (level, title) = self._headings
        logged = (self._decisions and level > 1) or any(_DECISIONS.fullmatch(heading) for _, heading in above)
        return logged and not _DECISIONS.fullmatch(title) and not _DAY.fullmatch(title)

    def _list(self, node: SyntaxTreeNode, lead_in: str) -> None:
        """A bullet such as "Never do these:" governs those after it, which its writer did not indent."""
        inner = lead_in
        for item, following in zip(node.children, [*node.children[1:], None], strict=True):
            text = self._unmarked(item)
            if following and "\n" not in text and _ends_with_colon(text) and _announces(text):
                inner = _lead_in([text], lead_in)
            else:
                self._item(item, inner)

    def _item(self, item: SyntaxTreeNode, lead_in: str) -> None:
        """A bullet keeps its sub-bullets, unless they have check boxes of their own."""
        nested = [inner for child in item.children if child.type in _LISTS for inner in child.children]
        tasks = [inner for inner in nested if _CHECK_BOX.match(self._unmarked(inner))]
        text = self._unmarked(item, without=tasks)
        box = _CHECK_BOX.match(text)
        text = text[box.end() :] if box else text
        if box or not tasks or "\n" in text:
            self._add(item, text, lead_in, box[1].lower() == "x" if box else None)
        for task in tasks:
            self._item(task, " > ".join(filter(None, [lead_in, text.split("\n")[0].strip("*_:： ")])))

    def _table(self, table: SyntaxTreeNode, lead_in: str) -> None:
        header, *rows = (row for part in table.children for row in part.children)
        names = [cell.children[0].content for cell in header.children]
        for row in rows:
            cells = zip(names, (cell.children[0].content for cell in row.children), strict=False)
            self._add(row, "; ".join(f"{name}: {value}" if name else value for name, value in cells if value), lead_in)

    def _unmarked(self, item: SyntaxTreeNode, without: list[SyntaxTreeNode] | None = None) -> str:
        left_out = {number for node in without or [] for number in _span(node)}
        first, *rest = (
            self._lines[number] for number in _span(item) if number not in left_out or number == _span(item)[0]
        )
        first = _MARKER.sub("", _TYPED_BULLET.sub(r"\1- ", first), count=1).strip()
        return (first + "\n" + dedent("\n".join(rest))).strip()

    def _source(self, node: SyntaxTreeNode) -> str:
        return dedent("\n".join(self._lines[number] for number in _span(node))).strip()

    def _add(self, node: SyntaxTreeNode, text: str, lead_in: str = "", done: bool | None = None) -> None:
        headings = tuple(heading for _, heading in self._headings)
        self._blocks.append(_Block(_span(node).start + 1, text, headings, lead_in, done))


def _span(node: SyntaxTreeNode) -> range:
    return range(*node.map) if node.map else range(0)


def _lead_in(paragraphs: list[str], *outer: str) -> str:
    """What governs a list: the paragraph just above it, and any earlier one that points down to it.

    No wording tells a ban from a description, so that paragraph always stays with the items.
    """
    kept = [*filter(_points_down, paragraphs[:-1]), *paragraphs[-1:]][-3:]
    texts = [re.sub(r"(?m)^> ?", "", paragraph) for paragraph in kept]
    if sum(map(len, texts)) > _LONGEST_LEAD_IN:
        each = sentences(" ".join(texts).replace("\n", " "))
        pointing = [sentence for sentence in each[1:-1] if _points_down(sentence) or _ORDER.match(sentence)]
        texts = [sentence[:_LONGEST_LEAD_IN] for sentence in dict.fromkeys([*each[:1], *pointing[-2:], *each[-1:]])]
    return " > ".join(filter(None, [*outer, " ".join(texts).strip("*_:： ").rstrip(".。")]))


def _ends_with_colon(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def _announces(text: str) -> bool:
    return bool(_NAMES_WHAT_FOLLOWS.search(text) or _ORDER.match(text))


def _points_down(text: str) -> bool:
    is_label = _ends_with_colon(text) or (text.startswith("**") and text.endswith("**"))
    return is_label or bool(_NAMES_WHAT_FOLLOWS.search(text))


def _only_introduces(node: SyntaxTreeNode, text: str) -> bool:
    """Such a paragraph says nothing without its list, so it is no memory of its own."""
    is_label = _ends_with_colon(text) or len(sentences(text)) == 1
    return node.type == "paragraph" and len(text) <= 200 and is_label and _points_down(text)


def _illustrates(node: SyntaxTreeNode) -> bool:
    """Code belongs to the paragraph or bullet just above it."""
    return node.type in _CODE and node.previous_sibling is not None and node.previous_sibling.type not in _CODE
