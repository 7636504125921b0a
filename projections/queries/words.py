"""The lists' `contains` filter: plain words, found in any case or width."""

import unicodedata


class Words:
    def __init__(self, wanted: str | None) -> None:
        self._words = _folded(wanted or "").split()

    def are_in(self, *texts: str | None) -> bool:
        """Whether the texts hold every word between them."""
        return not self._words or all(map(_folded(" ".join(filter(None, texts))).__contains__, self._words))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
