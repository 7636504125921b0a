"""Synthetic memories for 1,000 identities, the first of which holds a tenth of them."""

import itertools
import random

IDENTITIES = 1000
LARGE = 0
"""The number of the identity that holds a tenth."""

_SYLLABLES = [consonant + vowel for consonant in "bdfgkmnprstvz" for vowel in "aeiou"]
WORDS = ["".join(parts) for parts in random.Random(0).sample(list(itertools.product(_SYLLABLES, repeat=3)), 20_000)]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_TOPICS = 500
_TOPIC_WORDS = len(WORDS) // _TOPICS


def share(identity: int, total: int) -> int:
    """How many of `total` memories an identity holds."""
    if identity == LARGE:
        return total // 10
    each, spare = divmod(total - total // 10, IDENTITIES - 1)
    return each + (identity <= spare)


def memory(identity: int, number: int) -> str:
    """Six words of one topic among eight with the frequencies of natural language: about 100 characters."""
    draw = random.Random(number * IDENTITIES + identity)
    topic = draw.randrange(_TOPICS) * _TOPIC_WORDS
    words = draw.sample(WORDS[topic : topic + _TOPIC_WORDS], 6) + draw.choices(WORDS, cum_weights=_ZIPF, k=8)
    draw.shuffle(words)
    return " ".join(words).capitalize() + "."


def question(identity: int, held: int, draw: random.Random) -> str:
    """Five words of one of the identity's first `held` memories."""
    return " ".join(draw.sample(memory(identity, draw.randrange(held)).lower().rstrip(".").split(), 5))
