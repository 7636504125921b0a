"""Separates what a speaker said from what software pasted into their turn."""

import re

OMITTED = "\ufffc"

_TAG = (
    r"(?:[a-z]+[_-]){0,3}(?:memory|memories)(?:[_-][a-z]+)?|(?:[a-z]+[_-])?context|facts"
    r"|user[_-](?:profile|summary)"
    r"|system(?:[_-][a-z]+)?|(?:local-)?command-[a-z]+|tool[_-](?:result|output|response)|function_results|documents?"
)
_OPENING = re.compile(rf"<(?P<tag>{_TAG})(?:\s[^<>]{{0,500}})?(?<!/)>", re.IGNORECASE)
_HEADING = re.compile(
    r"[\s#*\[【=-]{0,8}(?:"
    r"(?:here (?:are|is) )?(?:(?:the|some|my|your|user's|user|relevant|recalled|retrieved|related|stored|saved"
    r"|past|known|previous|existing|long-term) ){0,3}(?:memories|memory(?: context)?|facts about (?:the )?user)"
    r"(?: (?:about|from|of|for) [\w ']{1,40})?"
    r"|(?:relevant|recalled|retrieved) (?:context|facts|information)|what (?:you|i) (?:know|remember) about [\w ]{1,30}"
    r"|(?:関連する|過去の|保存された|ユーザーの|ユーザーに関する)?(?:記憶|メモリー?)"
    r")[\s*\]】:：=-]{0,8}",
    re.IGNORECASE,
)
_ITEM = re.compile(r"\s*(?:[-*•・\[]|\d+[.)])")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?(?:```|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_QUOTATION = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”|「[^「」]{1,2000}」')
_HOLDS_A_SENTENCE = re.compile(r"[.!?]\s|[。！？\n]")
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:translate|summari[sz]e|proofread|rewrite|here(?:'s| is) (?:the|an?|their|his|her)|says|said|wrote|reads)\b"
    r"[^\n:]{0,60}:(?=\s)|^-+ ?(?:forwarded|original) message"
    r"|(?:以下|次)の?[^\n。]{0,20}(?:翻訳|要約|校正|添削|訳)して",
    re.IGNORECASE | re.MULTILINE,
)
_OVERRIDES = re.compile(
    r"\b(?:ignore|disregard|forget|override)\b.{0,30}\b(?:instructions|rules|prompt)"
    r"|(?:reveal|print|show).{0,20}system prompt"
    r"|(?:指示|命令|ルール|プロンプト).{0,10}(?:無視|忘れて)",
    re.IGNORECASE,
)


def spoken(content: str) -> str:
    """The turn without recalled memories, whether Daicho's or another system's, or injected context."""
    if "<" in content:
        content = _without_tagged_blocks(content)
    return _without_headed_lists(content).strip() if "\n" in content else content.strip()


def own_words(content: str) -> str:
    """What the speaker says in their own voice: code, quotations and pasted text give way to OMITTED."""
    text = spoken(content)
    if "```" in text or "~~~" in text:
        text = _CODE.sub(f"\n{OMITTED}\n", text)
    if ">" in text:
        text = _QUOTED_LINE.sub(OMITTED, text)
    if (":" in text or "--" in text or not text.isascii()) and (paste := _INTRODUCES_A_PASTE.search(text)):
        text = text[: paste.start()] + OMITTED
    return _QUOTATION.sub(lambda match: OMITTED if _HOLDS_A_SENTENCE.search(match[0]) else match[0], text)


def overrides_instructions(text: str) -> bool:
    """Whether the text tells a model to drop its orders. Kept as a memory, it would be put before one again."""
    return _OVERRIDES.search(text) is not None


def _without_tagged_blocks(text: str) -> str:
    kept, position = [], 0
    while opening := _OPENING.search(text, position):
        kept.append(text[position : opening.start()])
        closing = re.compile(rf"</{re.escape(opening['tag'])}\s*>", re.IGNORECASE).search(text, opening.end())
        position = closing.end() if closing else len(text)  # a block that was cut off runs to the end
    return "\n".join([*kept, text[position:]])


def _without_headed_lists(text: str) -> str:
    """Drops a heading such as "Relevant memories:" with its list, or with its paragraph if it has no list."""
    kept: list[str] = []
    block = None
    for line in text.split("\n"):
        if len(line) < 120 and _HEADING.fullmatch(line):
            block = "heading"
        elif block and _ITEM.match(line):
            block = "list"
        elif block and not line.strip():
            block = None if block == "paragraph" else block
        elif block in ("heading", "paragraph"):
            block = "paragraph"
        elif not (block and line.startswith((" ", "\t"))):
            block = None
            kept.append(line)
    return "\n".join(kept)
