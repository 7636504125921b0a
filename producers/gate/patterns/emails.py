"""Finds e-mail addresses, and passes over the other things that are written with an @."""

import re
from collections.abc import Iterator

from daicho.text.regex import regex

_AT_DOMAIN = regex(r"@(?:[A-Za-z0-9À-ɏ-]{1,63}+\.){1,8}([A-Za-z]{2,24}+)(?![0-9_])")
_LOCAL_BACKWARDS = regex(r"(?:[A-Za-z0-9À-ɏ._%+-]|'(?=[A-Za-z]{1,2}(?![A-Za-z])))*[A-Za-z0-9À-ɏ_]")
_LOGIN = regex(r"(?:://[^\s/@]*|\b(?:ssh|sftp) (?:-\w (?:\S+ )?)*)\Z")
_REMOTE_PATH_OR_CALL = regex(r":[\w~/.-]*/|:[\w-]+\.git|\((?:['\"]|\))")
_PLACEHOLDER = regex(r"(?:your|my)[._-]?(?:e-?mail|name|address)|firstname[._-]?lastname", re.IGNORECASE)
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz"})
_LONGEST_LOCAL_PART = 64


def find_emails(text: str) -> Iterator[tuple[str, int, int]]:
    """The rule id and span of each address. The search starts from the @ and looks a bounded way back."""
    if "@" not in text:
        return
    for domain in _AT_DOMAIN.finditer(text):
        at = domain.start()
        local = _LOCAL_BACKWARDS.match(text[max(0, at - _LONGEST_LOCAL_PART) : at][::-1])
        if local is None or local[0] == "tig" or domain[1].lower() in _FILE_TYPES:
            continue
        start = at - local.end()
        if _PLACEHOLDER.fullmatch(text, start, at):
            continue
        if text[start - 1 : at] == "\\n" or _LOGIN.search(text, max(0, start - 80), start):
            continue
        if not _REMOTE_PATH_OR_CALL.match(text, domain.end(), domain.end() + 80):
            yield "email", start, domain.end()
