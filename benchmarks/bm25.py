"""The baseline: textbook BM25 over whole turns, with Snowball stems, CJK pairs and the speaker in the text."""

import math
import re
import unicodedata
from collections import Counter, defaultdict

import Stemmer

from benchmarks.datasets import Turn
from daicho.text.english import FUNCTION_WORDS

_K1, _B = 1.2, 0.75
_CJK = "\u3005\u3040-\u30ff\u3400-\u9fff"
_STEMMER = Stemmer.Stemmer("english")


class Bm25:
    """Shares no ranking code with Daicho."""

    def __init__(self, turns: list[Turn]) -> None:
        self._ids = [turn.id for turn in turns]
        counts = [Counter(_terms(f"{turn.name or ''} {turn.content}")) for turn in turns]
        mean_length = sum(count.total() for count in counts) / len(counts)
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        for number, count in enumerate(counts):
            damping = _K1 * (1 - _B + _B * count.total() / mean_length)
            for term, frequency in count.items():
                self._postings[term][number] = frequency / (frequency + damping)

    def search(self, query: str, limit: int) -> list[str]:
        scores: dict[int, float] = defaultdict(float)
        for term in dict.fromkeys(_terms(query)):
            holders = self._postings.get(term, {})
            rarity = math.log1p((len(self._ids) - len(holders) + 0.5) / (len(holders) + 0.5))
            for number, weight in holders.items():
                scores[number] += rarity * weight
        return [self._ids[number] for number in sorted(scores, key=lambda number: -scores[number])[:limit]]


def _terms(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    words = [word for word in re.findall(rf"[^\W_{_CJK}]+", text) if word not in FUNCTION_WORDS]
    pairs = [run[i : i + 2] for run in re.findall(f"[{_CJK}]+", text) for i in range(max(len(run) - 1, 1))]
    return [*_STEMMER.stemWords(words), *pairs]
