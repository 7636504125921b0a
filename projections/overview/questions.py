"""Tells a question about a whole from a search.

It is about a whole only if nothing is left once its cue, its dates and the words of asking are taken away. Any other
word is a topic, so a wording that is not known here is searched for as usual.
"""

import unicodedata
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from daicho.projections.overview.wordings import PERIOD, WORDINGS, Whole
from daicho.text.dates import DateSpan, find_dates
from daicho.text.dates_english import MONTHS
from daicho.text.regex import regex

_LONGEST = 160
_LATELY = timedelta(days=30)
_STATES = regex(
    r"(?:(?:thanks|ok|okay|so|well),? )?(?:i|we|that|it|this|there)\b(?!.*\b(?:know|see|hear|what|where)\b)[^?]*$"
    r"|.*が(?:あ(?:る|った|ります|りました)|残って(?:い?る|います))(?:んだ|んです)?[よね]?[。!]*$"
)
_AHEAD = regex(
    r"\b(?:coming up|upcoming|plan\w*|schedul\w+|agenda|calendar|will|(?:'s|is) happening|am i|do i have)\b"
    r"|予定|スケジュール|ある"
)
_UNDATED = regex(
    r"\b(?P<ahead>coming up|upcoming|next on my (?:calendar|schedule|agenda))\b|\b(?:lately|recently)\b"
    r"|(?P<ja_ahead>(?:今後|これから|この先)の(?:予定|スケジュール))|最近(?=.*(?:あっ|出来事|話|して))|近況"
)
_BOUND = regex(
    r"(?P<since>\bsince |以降|以来|から)|(?<!day )(?:(?P<after>\bafter )|(?P<before>\bbefore ))"
    r"|(?P<until>\buntil |(?<!これ)まで)"
)
# These are dates only in a question that holds nothing else. Each is reworded as one that is a date anywhere.
_BARE_DATES = {
    regex(r"\b(?:the|my) (?=(?:spring|summer|autumn|fall|winter|weekend|week|month|year)(?: go| been)?\W*$)"): (
        "this "
    ),
    regex(r"\bmy day\b"): "today",
    regex(rf"(?<!\bin )\b(?=(?:{'|'.join(MONTHS)}|q[1-4]|20\d\d)\b\W*(?:$|go\b|for me|like))"): "in ",
    regex("週末"): " this weekend ",
    regex("(?=[春夏秋冬][はにの])"): "今年の",
}


@dataclass(frozen=True, slots=True)
class Overview:
    """A period runs from `since` up to `until`, and None leaves that end open."""

    whole: Whole
    since: datetime | None = None
    until: datetime | None = None


def may_be_overview(question: str) -> bool:
    """A quick test that most searches fail."""
    if len(question) > _LONGEST:
        return False
    text = _folded(question)
    return any(wording.cue.search(text) for wording in (PERIOD, *WORDINGS.values())) and not _STATES.match(text)


def read_overview(question: str, now: datetime) -> Overview | None:
    """What whole the question asks about, if it names no topic. Its dates are read in the zone of `now`."""
    text = _folded(question)
    lean: Literal["future", "past"] = "future" if _AHEAD.search(text) and " did " not in text else "past"
    if not (dates := find_dates(text, now, lean=lean)):
        written = text
        for bare, wording in _BARE_DATES.items():
            text = bare.sub(wording, text)
        dates = find_dates(text, now, lean=lean) if text != written else []
    rest = text
    for span in reversed(dates):
        rest = f"{rest[: span.start]} {rest[span.end :]}"
    undated = _UNDATED.search(rest)
    for whole, each in WORDINGS.items():
        if not undated and (whole == "tasks" or not dates) and each.is_all_of(rest):
            return Overview(whole)
    if not (PERIOD.cue.search(text) and PERIOD.names_no_topic(_UNDATED.sub(" ", rest))):
        return None
    if dates:
        return _period(text, dates)
    if undated:
        return Overview("period", now) if undated.lastgroup else Overview("period", now - _LATELY, now + timedelta(1))
    return None


def _folded(question: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", question).lower().replace("’", "'").split())


def _period(text: str, dates: list[DateSpan]) -> Overview:
    first, last = min(span.first for span in dates), max(span.last for span in dates)
    if len(dates) == 1 and (bound := _BOUND.search(text)):
        ends = {"since": (first, None), "after": (last, None), "before": (None, first), "until": (None, last)}
        return Overview("period", *ends[bound.lastgroup or ""])
    return Overview("period", first, last)
