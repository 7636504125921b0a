"""Which standing instructions a briefing keeps when they do not all fit, and the order in which it shows them."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import chain, zip_longest

from daicho.projections.fold.state import Memory

_BAN = re.compile(
    r"\b(?:never|avoid|forbidden|prohibited|banned|off.limits|under no circumstances"
    r"|(?:do|must|should|shall|may)(?: not|n['’]t)|not (?:allowed|permitted))\b|(?:^|: )\W*no\b"
    r"|禁止|厳禁|不可(?![能欠])|べからず|ないで|[てで]は(?:いけ|なら|ダメ|だめ)|避け[るて]|(?:ない(?:こと|ように)?|ません|[うくすつむる]な)[。！!]?$",
    re.IGNORECASE | re.MULTILINE,
)
_ALWAYS_KEPT = 4
_LONGEST_GAP_IN_AN_IMPORT = timedelta(seconds=30)


class Instructions:
    """`replaced` gives, by id, the imported line that a memory superseded, whose place in its file it takes."""

    def __init__(self, current: Sequence[Memory], replaced: Mapping[str, Memory]) -> None:
        said = (each for each in current if not is_imported(each))
        self._said = sorted(said, key=lambda each: (each.updated_at, each.arrival), reverse=True)
        self._imported = _in_file_order(list(filter(is_imported, current)), replaced)
        self._bans = {each.id for each in current if _BAN.search(each.statement.content)}

    def by_priority(self) -> list[Memory]:
        """The pinned, the last few that were said and the top of the files, then bans, then more of each in turn."""
        in_turn = [each for each in chain.from_iterable(zip_longest(self._said, self._imported)) if each]
        first = {each.id for each in (*self._said[:_ALWAYS_KEPT], *self._imported[:_ALWAYS_KEPT])}
        return sorted(in_turn, key=lambda each: (not each.pinned, each.id not in first, each.id not in self._bans))

    def for_reading(self) -> list[Memory]:
        """The pinned, then bans, then the rest. In each group, what was said comes before the lines of files."""
        return sorted([*self._said, *self._imported], key=lambda each: (not each.pinned, each.id not in self._bans))


def is_imported(memory: Memory) -> bool:
    return memory.statement.origin == "imported"


def _in_file_order(lines: list[Memory], replaced: Mapping[str, Memory]) -> list[Memory]:
    """The newest import first, and the lines of each as they came."""

    def original(line: Memory) -> Memory:
        while (earlier := replaced.get(line.id)) and earlier.arrival < line.arrival:
            line = earlier
        return line

    imports: list[list[Memory]] = []
    for line in sorted(lines, key=lambda each: original(each).arrival):
        if not imports or original(line).created_at - original(imports[-1][-1]).created_at > _LONGEST_GAP_IN_AN_IMPORT:
            imports.append([])
        imports[-1].append(line)
    return [line for each in reversed(imports) for line in each]
