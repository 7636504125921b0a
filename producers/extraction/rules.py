"""Extraction with no model: a few kinds of sentence, in the user's own words. It would rather miss than invent."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from daicho.producers.extraction import rules_english, rules_japanese
from daicho.producers.extraction.candidates import Candidate, Turn
from daicho.producers.extraction.dating import moment, with_dates
from daicho.producers.extraction.reading import Reading
from daicho.producers.extraction.speech import OMITTED, overrides_instructions, own_words
from daicho.producers.extraction.third_person import JAPANESE, about
from daicho.text.dates import DateSpan, find_dates
from daicho.text.sentences import sentences

_LONGEST_SENTENCE = 400
_MOST_PER_TURN = 20
_RECENT_YEARS = 2
_YEAR = re.compile(r"(?<!\d)(\d{3,4})年")


def extract_by_rules(turns: Iterable[Turn]) -> list[Candidate]:
    """Requests to remember, standing instructions, preferences, decisions, dated events and to-dos."""
    found: list[Candidate] = []
    for turn in turns:
        if turn.role == "user":
            candidates = (_candidate(reading, turn) for reading in _readings(own_words(turn.content)))
            found += dict.fromkeys(islice(filter(None, candidates), _MOST_PER_TURN))
    return found


def _readings(text: str) -> Iterator[Reading]:
    said = [" ".join(sentence.replace("’", "'").split()) for sentence in sentences(text)]
    requested = set()
    for index, sentence in enumerate(said):
        if rules_english.BARE_REQUEST.fullmatch(sentence) or rules_japanese.BARE_REQUEST.fullmatch(sentence):
            points_ahead = index == 0 or sentence.endswith((":", "："))
            requested.add(index + 1 if points_ahead else index - 1)
            said[index] = OMITTED
    for index, sentence in enumerate(said):
        if len(sentence) <= _LONGEST_SENTENCE and OMITTED not in sentence:
            read = rules_japanese.read if JAPANESE.search(sentence) else rules_english.read
            if (reading := read(sentence, index in requested)) and not overrides_instructions(reading.text):
                yield reading


def _candidate(reading: Reading, turn: Turn) -> Candidate | None:
    # "Always show today's date" means whichever day it is then.
    spans = [] if reading.type == "instruction" else find_dates(reading.text, turn.at, lean=reading.lean)
    if reading.needs_date and not (spans and _is_news(spans[0], reading, turn)):
        if not reading.requested:
            return None
        reading = replace(reading, type="fact")
    candidate = Candidate(with_dates(reading.text, spans), reading.type, (turn.id,), turn.at, _key(reading, turn))
    if spans and reading.type == "event":
        candidate = replace(candidate, occurred_at=moment(spans[0], turn.at))
    return replace(candidate, content=about(turn.name, candidate.content))


def _is_news(span: DateSpan, reading: Reading, turn: Turn) -> bool:
    """Whether a dated sentence tells of the speaker's own time. History that they paste is no memory of theirs."""
    if reading.lean == "past" and span.first > turn.at:  # 「数日後に解消された」 counts from some other day
        return False
    if rules_english.FIRST_PERSON.search(reading.text) and not JAPANESE.search(reading.text):
        return True
    years = [span.first.year, *map(int, _YEAR.findall(turn.content, 0, 4000))]
    return all(abs(year - turn.at.year) <= _RECENT_YEARS for year in years)


def _key(reading: Reading, turn: Turn) -> str | None:
    if reading.topic is None:
        return None
    parts = ((turn.name or "user")[:60], *reading.topic.split("."))
    return ".".join(re.sub(r"\W+", "_", unicodedata.normalize("NFKC", part).casefold()).strip("_") for part in parts)
