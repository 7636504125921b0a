"""Gives masked e-mail addresses and phone numbers their tokens, so that different values stay different.

A token is keyed to its identity, and is kept only in the sealed payload. Secrets get none, since a token would let
someone confirm a guess.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from daicho.producers.gate.submission import Contacts, Submission
from daicho.projections.fold.state import State
from daicho.schemas.payloads import Item, Statement, attributes_of
from daicho.text.masks import count_masks, known, with_tokens, without_tokens
from daicho.text.sentences import closest, sentences

Tokenise = Callable[[str], str]

_Item = TypeVar("_Item", bound=Item)
_NATIONAL_DIGITS = 10


def spelling(rule: str, written: str) -> str:
    """One form for all the ways to write an address, or a number with or without its country or trunk code."""
    plain = "".join(c for c in unicodedata.normalize("NFKC", written) if unicodedata.category(c) != "Cf")
    if rule == "email":
        return plain.casefold()
    digits = re.sub(r"\D", "", plain.replace("(0)", ""))
    if plain.startswith("+"):
        import phonenumbers  # Slow to import, and most processes never meet a number with a country code.

        try:
            return str(phonenumbers.parse(f"+{digits}").national_number)
        except phonenumbers.NumberParseException:
            return digits
    return digits[1:] if len(digits) > _NATIONAL_DIGITS and digits[0] == "1" else digits.lstrip("0")


def tokens_of(values: Sequence[str], tokenise: Tokenise) -> list[str]:
    return [value and tokenise(value) for value in values]


def keyed(state: State, submission: Submission[_Item], tokenise: Tokenise) -> _Item:
    """The item with its tokens. A mask that was already in the text keeps the token that it had where it came from."""
    item, asked, contacts = submission.item, submission.asked, submission.findings.contacts
    if not (contacts or item.tokens or asked.revises or asked.cites):
        return item
    contacts = contacts or Contacts()
    older = state.item(asked.revises or "")
    source = item if item.tokens and not (older and older.tokens == item.tokens) else older
    in_content, in_attributes = _parts(source)
    if isinstance(item, Statement) and asked.cites and not in_content and count_masks(item.content):
        in_content = _cited(state, item, asked.cites)
    tokens = known(
        _filled(tokens_of(contacts.content, tokenise), in_content, count_masks(item.content))
        + _filled(tokens_of(contacts.attributes, tokenise), in_attributes, count_masks(attributes_of(item)))
    )
    return item if tokens == item.tokens else cast(_Item, item.model_copy(update={"tokens": tokens}))


def same_contacts(new: Statement, old: Statement) -> bool:
    """Whether the masks in the new one's content and attributes stand for what the old one's do."""
    if not new.tokens:
        return True
    ours, theirs = (with_tokens("", each.attributes, _parts(each)[1])[1] for each in (new, old))
    return known(_parts(new)[0]) in ((), _parts(old)[0]) and all(theirs.get(name) == ours[name] for name in ours)


def _parts(item: Item | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The tokens of the content, and those of the attributes."""
    if item is None or not item.tokens:
        return (), ()
    count = count_masks(item.content)
    return item.tokens[:count], item.tokens[count:]


def _filled(new: list[str], before: Sequence[str], count: int) -> list[str]:
    """Older tokens are trusted only if there are as many as there are masks that came with no value."""
    new = new if len(new) == count else [""] * count
    if new.count("") != len(before):
        return new
    remaining = iter(before)
    return [token or next(remaining) for token in new]


def _cited(state: State, statement: Statement, cites: Sequence[str]) -> tuple[str, ...]:
    """The tokens in the sentence that a memory was drawn from."""
    sources = [item for id in cites if (item := state.item(id)) and item.tokens]
    said = [each for item in sources for each in sentences(with_tokens(item.content, {}, item.tokens)[0])]
    masked = {each: without_tokens(each, {})[2] for each in said}
    return masked.get(closest([each for each in said if masked[each]], statement.content), ())
