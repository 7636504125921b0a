"""Cuts a long text into passages that an embedder can read whole."""

PASSAGE_CHARACTERS = 800

_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！"), (" ", "、"))


def passages(text: str) -> list[str]:
    """Consecutive parts of the text, each cut at the strongest break in its second half. There is at least one."""
    if len(text) <= PASSAGE_CHARACTERS:
        return [text]
    found = []
    start = 0
    while start < len(text):
        end = _cut(text, start)
        if passage := text[start:end].strip():
            found.append(passage)
        start = end
    return found or [""]


def _cut(text: str, start: int) -> int:
    left = len(text) - start
    if left <= PASSAGE_CHARACTERS:
        return len(text)
    # Stop short near the end, so that the last passage is no scrap.
    end = start + min(PASSAGE_CHARACTERS, left - PASSAGE_CHARACTERS // 4)
    for marks in _BREAKS:
        position = max(text.rfind(mark, (start + end) // 2, end) for mark in marks)
        if position >= 0:
            return position + 1
    return end
