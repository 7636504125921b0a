"""Finds private keys, API tokens and passwords."""

import re
from collections.abc import Iterator

from daicho.text.regex import regex

_KEY_HEADER = regex(r"-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|PuTTY-User-Key-File-\d: \S{1,40}")
_KEY_FOOTER = regex(r"-{4,5} ?END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-MAC: \w+")
# What is left of a block with no footer: header fields, lines of base64, and a last line that may be cut short.
_KEY_BODY = regex(
    r"(?>(?:(?>(?:\s|\\[rn])*)(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,100}|[A-Za-z0-9+/=]{16,}+))*)"
    r"(?:(?:\r?\n|\\n)[A-Za-z0-9+/=]{1,15}+(?=[\r\n\"]|\.\.\.|\Z))?"
)
_LONGEST_KEY = 16_384

# Each format, under the lower-case text that must be present for it to be worth a search.
_FORMATS = {
    "sk-": r"sk-(?=[\w-]{0,100}[0-9A-Z]|[a-z]{20})[\w-]{20,}+",
    "k_live_": r"[sr]k_live_\w{16,}+",
    "k_test_": r"[sr]k_test_\w{16,}+",
    "whsec_": r"whsec_\w{24,}+",
    "gh": r"gh[pousr]_\w{30,}+",
    "github_pat_": r"github_pat_\w{22,}+",
    "glpat-": r"glpat-[\w-]{20,}+",
    "xox": r"xox[abeprs]-[\w-]{10,}+",
    "xapp-": r"xapp-\d-[\w-]{10,}+",
    "hooks.slack": r"hooks\.slack\.com/services/T\w{1,20}/B\w{1,20}/\w{20,}+",
    "akia": r"AKIA[A-Z0-9]{16}\b",
    "asia": r"ASIA[A-Z0-9]{16}\b",
    "aiza": r"AIza[\w-]{35,}+",
    "ya29.": r"ya29\.[\w-]{20,}+",
    "gocspx-": r"GOCSPX-[\w-]{20,}+",
    "eyj": r"(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
    "hf_": r"hf_[A-Za-z0-9]{30,}+",
    "npm_": r"npm_[A-Za-z0-9]{30,}+",
    "gsk_": r"gsk_[A-Za-z0-9]{30,}+",
    "pypi-": r"pypi-AgE[\w-]{30,}+",
    "sg.": r"SG\.[\w-]{16,40}+\.[\w-]{16,}+",
    "shpat_": r"shpat_[a-f0-9]{32}",
    "dop_v1_": r"dop_v1_[a-f0-9]{64}",
    "hvs.": r"hvs\.[\w-]{24,}+",
    "daicho_": r"daicho_[A-Za-z0-9]{6,32}+_(?=[\w-]{0,64}[A-Z0-9])[\w-]{32,}+",
}
_TOKENS = [(hint, regex(f"(?<![A-Za-z0-9]){form}", re.ASCII)) for hint, form in _FORMATS.items()]
_IN_URL = regex(r"://[^\s/:@]{0,100}+:([^\s/]{1,200})@(?=[\w\[])", re.ASCII)
_AUTHORISATION = regex(r"(?:bearer|authorization: (?:basic|token)) ([\w.~+/-]{16,}+=*)", re.ASCII | re.IGNORECASE)

_PASSWORD = r"pass(?:word|wd|phrase)|パスワード"
_TOKEN = r"(?:api|access|secret|private|account|master)[ _-]?key|secret|token|apiキー|トークン|シークレット"
_NAME_HINTS = ("pass", "key", "secret", "token", "パスワード", "キー", "トークン", "シークレット")
_ASSIGNED = regex(
    rf"(?:(?P<password>{_PASSWORD})|{_TOKEN})(?: for [\w.-]{{1,30}})?[\"']?(?: {{0,3}}(?:=>|[:=]|は)| is:?) {{0,3}}"
    r"(?:[\"'`「](?P<quoted>[!#-&(-_a-~]{6,}+)[\"'`」]|(?P<bare>[!#-%*-+\--:=?-Z^_a-z~]{6,}+))",
    re.IGNORECASE,
)
_SECRET_NAME = regex(
    rf"(?:{_PASSWORD}|\bpwd|(?:api|access|secret|private|master)[ _-]?key|secret|apiキー|暗証番号"
    r"|(?:\A|(?:api|access|auth|refresh|bearer|session|bot|github|slack)[ _-]?)token|\Aauthorization)\Z"
)
_PLACEHOLDER = regex(
    r"your|x{5}|\*{3}|\.\.\.|…|placeholder|redacted|change_?me|[_-]here\b|\A(?:none|null|true|false)\Z"
    r"|\A(?:\$[{(]|(?-i:\$[A-Z_]+\Z)|%[s(]|[<{\[].*[>}\]]\Z)",
    re.IGNORECASE,
)
_SAMPLE = regex(r"pass(?:word|wd)?(?:\b|[_0-9])|\Apwd\Z|secret|token|example|sample|dummy|\Atest|_key", re.IGNORECASE)
_CODE = regex(
    r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+|[A-Z]+[0-9]*(?:_[A-Z0-9]+)+|(?:https?:|[.~]?)/.*|\d+-\w+|(?:pbkdf2|scrypt)[:_].*"
)


def find_credentials(text: str) -> Iterator[tuple[str, int, int]]:
    """The rule id and span of each credential. Placeholders and code that only names a secret are passed over."""
    lower = text.lower()
    if "private" in lower:
        yield from _private_keys(text)
    for hint, token in _TOKENS:
        if hint in lower:
            yield from (("api_token", *found.span()) for found in token.finditer(text) if not _is_blank(found[0]))
    if "://" in text and "@" in text:
        for found in _IN_URL.finditer(text):
            if not is_placeholder(found[1]) and found[1].lower() not in ("password", "pass", "pwd", "passwd"):
                yield "api_token", *found.span(1)
    if "bearer " in lower or "authorization: " in lower:
        for found in _AUTHORISATION.finditer(text):
            if _looks_random(found[1]) and not is_placeholder(found[1]):
                yield "api_token", found.start(1), found.start(1) + len(found[1].rstrip("."))
    if any(map(lower.__contains__, _NAME_HINTS)):
        yield from _assigned(text)


def names_a_secret(name: str) -> bool:
    """Whether an attribute of this name holds a credential, as `db_password` does and `max_tokens` does not."""
    return _SECRET_NAME.search(name[-40:].lower()) is not None


def is_placeholder(value: str) -> bool:
    """Whether the value only marks where a secret would go."""
    return not value.strip() or (len(value) <= 80 and _PLACEHOLDER.search(value) is not None)


def is_sample(value: str) -> bool:
    """Whether the value is a placeholder, an example, or code that only names a secret."""
    return is_placeholder(value) or bool(_SAMPLE.search(value) or (_CODE.fullmatch(value) and not value[0].isdigit()))


def _is_blank(token: str) -> bool:
    """Stricter than `is_placeholder`, because a long random token can spell a short word by chance."""
    lower = token.lower()
    return "xxxxxxxx" in lower or re.search("[_-]your[_-]", lower) is not None


def _looks_random(value: str) -> bool:
    has_digit = any(map(str.isdigit, value))
    return any(map(str.isalpha, value)) and (has_digit or sum(map(str.isupper, value)) * 3 > len(value.strip("_")) > 20)


def _private_keys(text: str) -> Iterator[tuple[str, int, int]]:
    footers = _KEY_FOOTER.finditer(text)
    footer = next(footers, None)
    covered = 0
    for header in _KEY_HEADER.finditer(text):
        if header.start() < covered:
            continue
        while footer and footer.start() < header.end():
            footer = next(footers, None)
        if footer and footer.start() - header.end() <= _LONGEST_KEY:
            covered = footer.end()
        elif (body := _KEY_BODY.match(text, header.end())) and body[0]:
            covered = body.end()
        else:
            continue
        yield "private_key", header.start(), covered


def _assigned(text: str) -> Iterator[tuple[str, int, int]]:
    for found in _ASSIGNED.finditer(text):
        group = "quoted" if found["quoted"] else "bare"
        value = found[group] if found["quoted"] else found[group].rstrip(".:?")
        is_call = text.startswith(("(", "["), found.end())
        if is_call or is_placeholder(found[group]) or _SAMPLE.search(value) or _CODE.fullmatch(value):
            continue
        if found["password"]:
            is_secret = any(map(str.isdigit, value)) or re.search(r"[!@#$%^*]\w", value) is not None
        else:
            is_secret = len(value) >= 16 and _looks_random(value)
        if is_secret:
            yield "api_token", found.start(group), found.start(group) + len(value)
