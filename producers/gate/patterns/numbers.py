"""Finds card numbers, My Numbers, US social security numbers and phone numbers."""

import re
from collections.abc import Iterator

from stdnum import ean, luhn
from stdnum.jp import in_ as my_number

from daicho.text.regex import regex

# Every rule needs seven digits close together. Most text has none, and costs this one search.
_RUN = regex(r"[0-9](?>(?:[ \t\r\n().-]{0,3}+[0-9]){6,})")
_START = r"(?<![0-9])(?<![0-9]\.)"
_END = r"(?![0-9]|\.[0-9])"
_GAP = r"(?:\s{1,2}|\.| ?- ?)"
# A look-ahead, so that a number just before a card cannot hide it by taking its first groups.
_CARD = regex(
    rf"{_START}(?=([2-6][0-9]{{12,18}}|[2-6][0-9]{{3}}{_GAP}"
    rf"(?:[0-9]{{6}}{_GAP}[0-9]{{4,5}}|[0-9]{{4}}{_GAP}[0-9]{{4}}{_GAP}[0-9]{{3,4}})){_END}({_GAP}[0-9]{{3}}{_END})?)"
)
_ISSUED = regex(
    r"4(?:.{12}|.{15}|.{18})|(?:5[1-5]..|222[1-9]|22[3-9].|2[3-6]..|27[01].|2720|220[0-4]).{12}|3[47].{13}"
    r"|3(?:0[0-5]|[689].).{11}|(?:352[89]|35[3-8].|6011|64[4-9].|6[25]..).{12,15}"
)
_MY_NUMBER = regex(rf"{_START}(?<![0-9]{{4}}[ -])[0-9]{{4}}([ -]?)[0-9]{{4}}\1[0-9]{{4}}(?![ -][0-9]{{4}}){_END}")
_SSN = regex(rf"{_START}(?!000|666|9)[0-9]{{3}}([ .-]?)(?!00)[0-9]{{2}}\1(?!0000)[0-9]{{4}}{_END}")
_INTERNATIONAL = regex(r"\+(?<![0-9]\+)[1-9](?:[ ().-]{0,2}[0-9]){7,16}")
_NATIONAL = regex(
    rf"""{_START}(?:
        (?P<japan>0[1-9][0-9]{{0,3}}(?:[ .]|\ ?-\ ?)[0-9]{{1,4}}(?:[ .]|\ ?-\ ?)[0-9]{{3,4}}
            | \(0[1-9][0-9]{{0,3}}\)[ -]?[0-9]{{1,4}}[ -]?[0-9]{{4}} | 0[1-9][0-9]{{0,3}}\([0-9]{{1,4}}\)[0-9]{{4}}
            | 0[5789]0[0-9]{{8}} | 07[0-9]{{3}}\ [0-9]{{6}})
      | (?:1[ .-])?(?:\([0-9]{{3}}\)[ -]?[0-9]{{3}}[ .-]?|[1-9][0-9]{{2}}(?P<mark>[.-])[0-9]{{3}}(?P=mark))[0-9]{{4}}
      | (?<![0-9]\ )[2-9][0-9]{{2}}\ [2-9][0-9]{{2}}[ -][0-9]{{4}}(?!\ [0-9])
    ){_END}""",
    re.VERBOSE,
)
_ANY_PHONE = regex(rf"{_START}\(?[0-9](?:[ ().-]{{0,2}}[0-9]){{6,11}}{_END}")
_DATE = regex(r"(?:19|20)[0-9]{2}([.-]?)(?:0[1-9]|1[0-2])\1(?:0[1-9]|[12][0-9]|3[01])")
_NOT_A_PHONE = regex(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9]+\.[0-9]+|[0-9]{2}[.-][0-9]{2}[.-](?:19|20)[0-9]{2}.*")
_NOT_DIGITS = regex("[^0-9]")

_CALLED_CARD = regex(r"card|visa|amex|jcb|\bcc|カード|クレカ", re.IGNORECASE)
_CALLED_MY_NUMBER = regex(r"my ?number|individual number|(?:tax|national) id|マイナンバ|個人番号", re.IGNORECASE)
_CALLED_SSN = regex(r"\bssn|social security|社会保障番号", re.IGNORECASE)
_CALLED_PHONE = regex(
    r"(?:phone|\btel|\bmobile|\bcell|\bfax|whatsapp|\bmy number|\b(?:call|text|reach) (?:me|us|him|her|them)"
    r"|電話|携帯|連絡先)(?:番号| number| no| is| at| on|[は\W]){0,6}\Z",
    re.IGNORECASE,
)
_CALLED_OTHERWISE = regex(
    r"(?:(?:\b(?:order|build|invoice|ticket|tracking|serial|part|sku|isbn|imei|job|run|version"
    r"|transaction|timestamp|commit|issue)|注文|ビルド|伝票|請求書|追跡|型番|管理|受付)"
    r"(?:番号| number| no| id| is|[は\W]){0,5}|[$¥€£])\Z",
    re.IGNORECASE,
)
_CALLED_AN_ID = regex(r"(?:\b(?:account|ref|reference|case|id)|_id)(?: number| no| is|\W){0,5}\Z", re.IGNORECASE)
_WORD_BEFORE = regex(r"(?<![A-Za-z0-9])(?=[A-Fa-f]*[G-Zg-z])[A-Za-z][a-z]+[_-]?\Z")
_WORD_AFTER = regex(r"[_-]?(?=[a-f]*[g-z])(?:[a-z]{2,20}+(?![A-Z0-9])|exp|ext|cvv|x[0-9])")
_JOINED_BEFORE = regex(r"(?:[A-Za-z_]|[A-Za-z0-9]-)\Z")
_JOINED_AFTER = regex(r"[A-Za-z_]|-[A-Za-z0-9]")


def find_numbers(text: str) -> Iterator[tuple[str, int, int]]:
    """The rule id and span of each private number, in text already folded to ASCII digits."""
    for run in _RUN.finditer(text):
        start, end = max(0, run.start() - 2), run.end() + 2
        yield from _cards(text, start, end)
        for found in _MY_NUMBER.finditer(text, start, end):
            if _is_my_number(found):
                yield "my_number", *found.span()
        for found in _SSN.finditer(text, start, end):
            if _CALLED_SSN.search(_before(text, found.start())) or (found[1] == "-" and _is_unexplained(found)):
                yield "ssn", *found.span()
        yield from _phones(text, start, end)


def _before(text: str, at: int) -> str:
    return text[max(0, at - 40) : at]


def _is_joined(text: str, start: int, end: int) -> bool:
    """Whether the digits are part of something longer, such as a hash or a UUID. A plain word beside them is not."""
    before = _before(text, start)
    return bool(
        (_JOINED_BEFORE.search(before[-2:]) and not _WORD_BEFORE.search(before))
        or (_JOINED_AFTER.match(text, end) and not _WORD_AFTER.match(text, end))
    )


def _is_unexplained(found: re.Match[str]) -> bool:
    """Whether the number stands alone, and nothing calls it an order number or the like."""
    text = found.string
    return not _is_joined(text, *found.span()) and not _CALLED_OTHERWISE.search(_before(text, found.start()))


def _cards(text: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    for found in _CARD.finditer(text, start, end):
        at = found.start()
        for stop in (found.end(2), found.end(1)):
            digits = _NOT_DIGITS.sub("", text[at:stop]) if stop > 0 else ""
            if not _ISSUED.fullmatch(digits) or not luhn.is_valid(digits):
                continue
            before = _before(text, at)
            # One number in ten passes the check by chance, so the rare lengths give way to other explanations.
            is_rare = len(digits) not in (15, 16)
            is_other = is_rare and (
                ean.is_valid(digits) or _CALLED_OTHERWISE.search(before) or _CALLED_AN_ID.search(before)
            )
            if _CALLED_CARD.search(before) or not (is_other or _is_joined(text, at, stop)):
                yield "card", at, stop
                break


def _is_my_number(found: re.Match[str]) -> bool:
    if not my_number.is_valid(found[0]):
        return False
    before = _before(found.string, found.start())
    if _CALLED_MY_NUMBER.search(before):
        return True
    is_other = before.endswith(("+", "::", "/", "_", "-")) or _CALLED_AN_ID.search(before) or _is_time(found[0])
    return not is_other and _is_unexplained(found)


def _is_time(digits: str) -> bool:
    return bool(_DATE.match(digits)) and digits.isdigit()


def _phones(text: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    for found in _INTERNATIONAL.finditer(text, start, end):
        if length := _international_length(found[0], text[found.end() : found.end() + 1]):
            yield "phone", found.start(), found.start() + length
    taken = 0
    for found in _NATIONAL.finditer(text, start, end):
        if found["japan"] and (len(_NOT_DIGITS.sub("", found[0])) not in (10, 11) or _NOT_A_PHONE.fullmatch(found[0])):
            continue
        if _is_unexplained(found) or _CALLED_PHONE.search(_before(text, found.start())):
            taken = found.end()
            yield "phone", *found.span()
    # A number of any other shape counts only when it is called a phone number.
    named = _ANY_PHONE.search(text, start, end)
    if named and named.start() >= taken and _CALLED_PHONE.search(_before(text, named.start())):
        is_other = _NOT_A_PHONE.fullmatch(named[0]) or _DATE.match(named[0]) or _MY_NUMBER.fullmatch(named[0])
        if not is_other:
            yield "phone", *named.span()


def _international_length(candidate: str, following: str) -> int:
    """How much of the candidate is a number that its country could have; what is left is some other figure."""
    import phonenumbers  # Slow to import, and most processes never meet a number with a country code.

    if _NOT_A_PHONE.fullmatch(candidate[1:]):
        return 0
    ends = [group.end() for group in re.finditer("[0-9]+", candidate)][: -1 if following.isdigit() else None]
    possible = 0
    for end in reversed(ends[-3:]):
        try:
            number = phonenumbers.parse(candidate[:end])
        except phonenumbers.NumberParseException:
            continue
        if phonenumbers.is_valid_number(number):
            return end
        if not possible and phonenumbers.is_possible_number(number):
            possible = end
    return possible
