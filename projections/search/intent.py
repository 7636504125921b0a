"""Reads a query: the terms to search for, and whom, when and what kind of thing it asks about."""

import re
from dataclasses import dataclass
from datetime import datetime

from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.rows import RowNumbers
from daicho.projections.search.query import Query
from daicho.text.dates import DateSpan, find_dates
from daicho.text.english import FUNCTION_WORDS
from daicho.text.tokens import SHORT_HASH, telling_terms, terms, words

_MAX_TERMS = 64
_MOST_HASHES = 8
_SHORTEST_REQUEST = 3  # terms; fewer are a look-up
_FRAMING_WEIGHT = 0.2
# Words that frame a request to a memory, and rarely say what it is about.
_FRAMING_WORDS = """only many much kind type likely mention conversation chat discuss discussion summary summarize
summarise recap overview tell say talk remember remind recall ask list"""
_FRAMING = frozenset(terms(_FRAMING_WORDS) + terms(_FRAMING_WORDS, stem=False))
_FRAMING_PHRASE = re.compile(r"\bthe user\b(?:['’]s)?|教えて|知りたい|覚えて|(?:言っ|話し)[たて]|[ただ]?っけ", re.I)
_KATAKANA_WORD = re.compile("[\u30a1-\u30fa\u30fc]{3,}")
_ASSISTANT = re.compile(
    r"\b(did|have|had) you\b|\byou (said|told|gave|wrote|made|\w+[^e]ed)\b"
    r"|\byour (advice|answer|suggestion|recommendation)"
    r"|\bassistant\b|\bsummar|\brecap\b|\b(previous|last|earlier) (chat|conversation)"
    r"|あなた|要約|[てで](くれた|もらった)",
    re.I,
)
_CAPITALISED = re.compile(r"\b([A-Z][a-z]+)\b(['’]s\b)?")
_PAST = re.compile(r"\b(did|was|were|had|have (I|we)|how many|summar\w+)\b|ました|でした", re.I)
_ALL = re.compile(
    r"\b(?:total|altogether|order (?:of|in which)|(?<!\bmy )(?<!\bthe )list|all (?:the|my|of)|summar\w+)\b"
    r"|全部|すべて|全て|一覧|合計|順番|挙げて|要約",
    re.I,
)
_COUNT = re.compile(r"\bhow many\b|いくつ|何[回件個冊]", re.I)
_QUESTION = re.compile(
    r"[?？]|^\W*(wh(at|o|en|ere|y|ich)|how|list|tell me|summari[sz]e)\b"
    r"|(?:[かのは]|っけ)[。\s]*$|教えて|挙げて|知りたい|確認したい",
    re.I,
)
_ASKS_FOR_HELP = re.compile(
    r"\b(can|could|would|will) you\b|\b(should|can|could) (I|we)\b|\b(suggest|recommend|idea|tip|advice)\w*"
    r"|おすすめ|[てで](ください|くれ|もらえ|ほしい)|[がばら]いい",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Intent:
    """What the ranking needs to know of a query's text."""

    weights: dict[str, float]  # the terms that some entry holds, in the query's order
    places: dict[str, RowNumbers]  # where each of those occurs
    telling: frozenset[str]  # the terms that make a passage a match; some may be held by none
    fragments: frozenset[str]  # the pairs of a katakana word, of which it takes two in a row to make a match
    topic: frozenset[str]  # the telling terms that name no speaker
    speakers: dict[str, list[str]]  # those named, in the query's order, with the terms that name them
    dates: list[DateSpan]
    counted: list[tuple[DateSpan, set[str]]]  # the dates such as "last week", with the terms that say them
    wants_many: bool  # a count, a list or a summary
    is_request: bool  # it asks for something to be done, not for something to be remembered
    about_assistant: bool
    about_past: bool


def _counted_back(dates: list[DateSpan], now: datetime) -> list[DateSpan]:
    """Those such as "yesterday", whose words meant other days whenever they were said before."""
    return [span for span in dates if span.counted and span.last <= now]


def _without(spans: list[DateSpan], text: str) -> str:
    for span in reversed(spans):
        text = text[: span.start] + text[span.end :]
    return text


def as_spoken(corpus: Corpus, text: str, now: datetime) -> str:
    """The query as the speakers that it names would put it, for the embedder. Nobody calls themselves by name.

    Left in, a name draws the vector to every greeting of that person. The speaker has a signal of its own. So has a
    date such as "last week", which would draw it to every other time that those words were said.
    """

    def spoken(word: re.Match[str]) -> str:
        if all(term in corpus.speakers for term in terms(word[1], corpus.stem)):
            return "my" if word[2] else "I"
        return word[0]

    undated = _without(_counted_back(find_dates(text, now, lean="past"), now), text)
    text = undated if undated != text and telling_terms(terms(undated)) else text
    reworded = _CAPITALISED.sub(spoken, text) if corpus.speakers else text
    return reworded if reworded != text and telling_terms(terms(reworded)) else text


def asks_for_all(text: str) -> bool:
    """Whether every instance of a thing is wanted, and not its present value."""
    return _ALL.search(text) is not None


def _as_held(corpus: Corpus, term: str) -> str:
    """The start of a hash may have no letter. It then reads as a number, unless a stored hash starts with it."""
    if len(term) <= SHORT_HASH or not term.isdigit() or corpus.words.count(term):
        return term
    start = term[:SHORT_HASH]
    return (
        start if any(term in corpus.passage(row) for row in corpus.words.rows(start)[-_MOST_HASHES:].tolist()) else term
    )


def read_intent(corpus: Corpus, query: Query) -> Intent:
    def searched(text: str) -> list[str]:
        return [_as_held(corpus, term) for term in terms(text, corpus.stem)]

    text = query.text
    every = list(dict.fromkeys(searched(text)))
    content = [term for term in every if term not in FUNCTION_WORDS] or every
    speakers: dict[str, list[str]] = {}
    for term in content:
        for speaker in sorted(corpus.speakers.get(term, ())):
            speakers.setdefault(speaker, []).append(term)
    dates = find_dates(text, query.moment, lean="past")
    counted = _counted_back(dates, query.moment)
    dating = set(content).difference(searched(_without(counted, text))) if counted else set()
    light = _FRAMING.union(dating, *speakers.values())
    telling = telling_terms(every)
    unframed = telling.intersection(searched(_FRAMING_PHRASE.sub(" ", text))) - _FRAMING
    telling = unframed or telling or frozenset(every)
    held = {term: places for term in content if len(places := corpus.words.places(term))}
    rarest = set(sorted(held, key=lambda term: len(held[term]))[:_MAX_TERMS])
    is_question = bool(_QUESTION.search(text))
    is_request = bool(_ASKS_FOR_HELP.search(text)) or (len(every) >= _SHORTEST_REQUEST and not is_question)
    about_past = is_question and bool(_PAST.search(text))
    return Intent(
        weights={term: _FRAMING_WEIGHT if term in light else 1.0 for term in held if term in rarest},
        places={term: places for term, places in held.items() if term in rarest},
        telling=telling,
        fragments=frozenset(terms(" ".join(_KATAKANA_WORD.findall(" ".join(words(text)))))),
        topic=telling.difference(*speakers.values()),
        speakers=speakers,
        dates=dates,
        counted=[(span, set(content).intersection(searched(text[span.start : span.end]))) for span in counted],
        wants_many=asks_for_all(text) or bool(_COUNT.search(text)),
        is_request=is_request and not about_past,
        about_assistant=bool(_ASSISTANT.search(text)),
        about_past=about_past,
    )
