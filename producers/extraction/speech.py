"""Separates what a speaker said from what software pasted into their turn."""

import re

OMITTED = "\ufffc"

_TAG = (
    r"(?:[a-z]+[_-]){0,3}(?:memory|memories)(?:[_-][a-z]+)?|(?:[a-z]+[_-])?context|facts"
    r"|user[_-](?:profile|summary)|briefing|pasted?(?:[_-][a-z]+)?|e-?mail|attachment|(?:block)?quote"
    r"|system(?:[_-][a-z]+)?|(?:local-)?command-[a-z]+|tool[_-](?:result|output|response)|function_results|documents?"
)
_OPENING = re.compile(rf"<(?P<tag>{_TAG})(?:\s[^<>]{{0,500}})?(?<!/)>", re.IGNORECASE)
_HEADING = re.compile(r"[ \t]*(?:(?P<lead>[^:：]{1,160})[:：](?P<rest>.*)|(?P<marked>(?:[#\[【=]|\*\*).{1,160}))")
# How software introduces what it recalls. People say "remember this" and "about me".
_OF_RECALLED = re.compile(
    r"\b(?:you|I) (?:\w+ly |already |have )?(?:know|remember|recall|learned|stored|saved) (?:about|of|from|so far)\b"
    r"|\bwhat you (?:know|remember|recall)\b|\b(?:about|on) (?:the|this) user\b|\bfrom (?:\S+ ){0,2}memory\b"
    r"|\buser(?:'s)? (?:profile|facts|info\w*|preferences|context|background|memory)\b|(?<!rite )\bmemories\b"
    r"|\b(?:recalled|retrieved|relevant|remembered|stored|saved|known|long-term) (?:context|facts|information|memory)"
    r"|\bfrom (?:\w+ )?(?:previous|earlier|past|prior) (?:conversations|chats|sessions)\b|^\W*memory(?: context)?\W*$"
    r"|ユーザー?(?:について|に関する|の?(?:情報|プロフィール))|(?:覚えて|記憶して|知って)いる(?:こと|内容|情報)"
    r"|(?:記憶|メモリー?)\W*$|(?:過去|以前|これまで)の会話",
    re.IGNORECASE,
)
_MAY_HAVE_A_HEADING = re.compile(r"[\n:：]")
_ITEM = re.compile(r"\s*(?:[-*•・\[]|\d+[.)])")
_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|```.*?(?:```|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED_LINE = re.compile(r"^[ \t]*>.*", re.MULTILINE)
_QUOTATION = re.compile(r'(?s:""".*?(?:"""|\Z))|"[^"]{1,2000}"|“[^“”]{1,2000}”|「[^「」]{1,2000}」')
_HOLDS_A_SENTENCE = re.compile(r"[.!?]\s|[。！？\n]")
_MAIL_HEADER = r"(?:from|to|cc|date|sent|差出人|送信者|送信日時|宛先) ?[:：]"
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:translate|summari[sz]e|proofread|rewrite|here(?:'s| is) (?:the|an?|their|his|her)|says|said|wrote|writes"
    r"|reads|sent (?:me |us )?(?:this|the following)|(?:got|received|found|pasting|forwarding) this|what \w+ sent"
    r"|(?:e-?mail|message|letter|memo|article|post)(?= from| below| I (?:got|received))"
    r"|(?:this|following|an?|the|his|her|their) (?:e-?mail|message|letter|memo|article|post)(?=:))"
    r"\b(?:(?![.!?] )[^\n:]){0,60}:(?=\s)|^\W{0,20}(?:begin )?(?:forwarded|original) message"
    r"|^on .{6,160} wrote:"
    rf"|^{_MAIL_HEADER}.*\n(?:{_MAIL_HEADER}|subject:|件名)|^(?:subject|件名) ?[:：]"
    r"|(?<=\n)(?:dear|hi|hello|hey) [\w .]{1,30},[ \r]*$|^.{0,20}各位[ \r]*$"
    r"|(?:以下|次)の?[^\n。]{0,20}(?:翻訳|要約|校正|添削|訳)して|(?:転送し|貼り付け|貼り)ます"
    r"|(?:以下|次の|こんな|この|からの|届いた|来た)[^\n。]{0,20}(?:メール|メッセージ|文面|文章|記事)"
    r"[^\n。]{0,20}(?:[:：]|。?[ \r]*\n)",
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
    return (_without_headed_lists(content) if _MAY_HAVE_A_HEADING.search(content) else content).strip()


def own_words(content: str) -> str:
    """What the speaker says in their own voice: code, quotations and pasted text give way to OMITTED."""
    text = spoken(content)
    if "```" in text or "~~~" in text:
        text = _CODE.sub(f"\n{OMITTED}\n", text)
    if ">" in text:
        text = _QUOTED_LINE.sub(OMITTED, text)
    if (_MAY_HAVE_A_HEADING.search(text) or "して" in text or "ます。" in text) and (
        paste := _INTRODUCES_A_PASTE.search(text)
    ):
        text = text[: paste.start()] + OMITTED
    return _QUOTATION.sub(lambda match: OMITTED if _HOLDS_A_SENTENCE.search(match[0]) else match[0], text)


def overrides_instructions(text: str) -> bool:
    """Whether the text tells a model to drop its orders. Kept as a memory, it would be put before one again."""
    return _OVERRIDES.search(text) is not None


def _without_tagged_blocks(text: str) -> str:
    kept, position = [], 0
    while opening := _OPENING.search(text, position):
        kept.append(text[position : opening.start()])
        # Claude Code repeats a paste's id in its closing tag, so that the text inside can't end it.
        own = f"</{opening[0][1:]}"
        pattern = re.escape(own) if own in text else rf"</{re.escape(opening['tag'])}(?:\s[^<>]{{0,500}})?>"
        closing = re.compile(pattern, re.IGNORECASE).search(text, opening.end())
        position = closing.end() if closing else len(text)  # a block that was cut off runs to the end
    return "\n".join([*kept, text[position:]])


def _without_headed_lists(text: str) -> str:
    """Drops a heading such as "Relevant memories:" with its list, or with its paragraph if it has no list."""
    kept: list[str] = []
    block = None
    lines = text.split("\n")
    for at, line in enumerate(lines):
        if heading := _recalled_heading(line, "\n".join(lines[at + 1 : at + 3])):
            block = heading
        elif block and _ITEM.match(line):
            block = "list"
        elif block and not line.strip():
            block = None if block == "paragraph" else block
        elif block in ("heading", "paragraph") or (block and line.rstrip().endswith((":", "："))):
            block = "paragraph"
        elif not (block and line.startswith((" ", "\t"))):
            block = None
            kept.append(line)
    return "\n".join(kept)


def _recalled_heading(line: str, following: str) -> str | None:
    """The kind of block that this line opens, if it introduces recalled memories."""
    heading = _HEADING.match(line)
    title = (heading["marked"] or heading["lead"]) if heading else line[:200] if _ITEM.match(following) else ""
    if not _OF_RECALLED.search(title):
        return None
    return "list" if heading and (heading["rest"] or "").strip(" *\r") else "heading"
