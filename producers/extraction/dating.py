"""Gives a statement its time, in code, from the time and zone of the turn that it came from."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

from daicho.producers.extraction.grammar import JAPANESE, is_past
from daicho.text.dates import DateSpan, find_dates
from daicho.text.regex import regex

_JUST_GONE = timedelta(days=35)
_CLAUSE_END = regex(
    r"[;。!?！？]|\. |(?:,| and| but| so| because)(?= (?:I|we|my|our|the|it|he|she|they|and|but|so)\b)"
    r"|(?<=[がどでてし])、",
    re.IGNORECASE,
)
_IN_A_TITLE = regex(r"(?<=[a-z,] )(?:Yesterday|Today|Tomorrow)|(?<=[\"“『])")
_WORD = regex(r"[a-z']+")
_PRESENT = regex(r"\b(?:am|is|are|will|(?:have|has|'ve) got|(?:have|has) (?:an?|to))\b|'(?:m|re|ll)\b")
_ENDS_IN_THE_PAST = regex(
    r"(?:[たて]|んだ|[んい]で)(?:ん?です|んだ|ばかり(?:です)?|ところ(?:です)?)?(?:[がよね]|けど|ので)*\W*$"
)
_SINCE = regex(r"\bsince $")
_STILL = regex(r"(?:から|以来|以降).*[てで]い?(?:ます|る)")
# A date that the verb only arranges: "booked flights for 12 September", 「9月12日の便を予約した」.
_ARRANGED_FOR = regex(
    r"\b(?:for|to)(?: the)? $|\b(?:start|begin|leave|end|arrive)s? (?:on|in)(?: the)? $"
    r"|\b(?:(?:book|reserv|regist|enroll|plann|invit|postpon|extend|delay)\w*|(?:re)?schedul\w+|tickets?|deposit"
    r"|signed up|due|(?:decided|agreed|promised|arranged) to)\b.* (?:for|on|in|by|until|from)(?: the)? $"
)
_ARRANGED = regex(
    r".*(?:予約|申し?込|チケット|航空券|手配|エントリー|予定|こと[にが])|(?:の|から|分|発).*を(?:取|押さ|入れ)"
    r"|に(?:延期|変更|決ま|決め|なり|なっ|ずれ)|まで"
)


def dates_in(text: str, said_at: datetime, ahead: bool = False) -> list[DateSpan]:
    """The dates of a sentence. One that names no year or week is past or to come as its own clause says.

    `ahead` is for a to-do, whose dates are all to come.
    """
    coming = [span for span in find_dates(text, said_at, lean="future") if not _IN_A_TITLE.match(text, span.start)]
    if ahead or not coming:
        return coming
    gone = {span.start: span for span in find_dates(text, said_at, lean="past")}
    chosen = (_meant(text, span, gone.get(span.start), said_at) for span in coming)
    return [span for span in chosen if span]


def _meant(text: str, coming: DateSpan, gone: DateSpan | None, said_at: datetime) -> DateSpan | None:
    """`gone` is None for "in two days", which in the past tense is a length of time and no date."""
    if gone == coming:
        return coming
    before = _CLAUSE_END.split(text[: coming.start])[-1].lower()
    after = _CLAUSE_END.split(text[coming.end :], 1)[0].lower()
    if JAPANESE.search(text):
        past = bool(_ENDS_IN_THE_PAST.search(after) or _STILL.match(after))
        arranged = bool(_ARRANGED.match(after))
    else:
        words = _WORD.findall(f"{before} {after}")
        past = bool(_SINCE.search(before)) or (any(map(is_past, words)) and not _PRESENT.search(f"{before} {after}"))
        arranged = bool(_ARRANGED_FOR.search(before))
    if past and not arranged:
        return gone
    # "I paid the rent for March", said in April, is not about next year.
    return gone if gone and not gone.has_year and said_at - gone.last < _JUST_GONE else coming


def with_dates(text: str, spans: Sequence[DateSpan]) -> str:
    """The text with each relative date spelled out after it, so that it stays true on any later day."""
    for span in reversed(spans):
        if span.relative:
            note = f" ({_label(span)})" if text[span.end - 1].isascii() else f"（{_label(span)}）"
            text = text[: span.end] + note + text[span.end :]
    return text


def moment(span: DateSpan, said_at: datetime) -> datetime:
    """One instant for a span: when it was said, if that lies within it, or else noon on its first day.

    Noon is on the same date in UTC too, for a reader who drops the zone.
    """
    if span.first <= said_at < span.last:
        return said_at
    return span.first + timedelta(hours=12)


def _label(span: DateSpan) -> str:
    first, last = span.first.date().isoformat(), (span.last - timedelta(days=1)).date().isoformat()
    if span.first.day == span.last.day == 1 and first != last:
        length = 4 if span.first.month == span.last.month == 1 else 7
        first, last = first[:length], last[:length]
    return first if first == last else f"{first} – {last}"
