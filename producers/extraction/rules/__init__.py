"""Extraction with no LLM: the sentences of a user that tell something lasting, in the user's own words."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from daicho.producers.extraction.candidates import Candidate, Turn
from daicho.producers.extraction.dating import dates_in, moment, with_dates
from daicho.producers.extraction.grammar import JAPANESE
from daicho.producers.extraction.rules import english, japanese
from daicho.producers.extraction.rules.reading import Reading
from daicho.producers.extraction.speech import OMITTED, overrides_instructions, own_words
from daicho.producers.extraction.third_person import about
from daicho.text.dates import DateSpan
from daicho.text.regex import regex
from daicho.text.sentences import sentences

_LONGEST_SENTENCE = 400
_MOST_PER_TURN = 20
_LONGEST_CHAT = 8  # sentences; a longer turn is often pasted prose
_DOUBT_IN_PROSE = 0.05
_RECENT_YEARS = 2
_LIFETIME = 60
_FIRST_PERSON = regex(r"\b(?:I|we|my|our)\b|私|僕|俺|わたし|うち|弊社", re.IGNORECASE)


def extract_by_rules(turns: Iterable[Turn]) -> list[Candidate]:
    """The facts, events, standing instructions and to-dos that users state."""
    found: list[Candidate] = []
    for turn in turns:
        if turn.role == "user":
            candidates = (_candidate(reading, turn) for reading in _joined(_readings(own_words(turn.content))))
            found += dict.fromkeys(islice(filter(None, candidates), _MOST_PER_TURN))
    return found


def _readings(text: str) -> Iterator[Reading | None]:
    """One for each sentence, or None where it tells nothing lasting."""
    said = [" ".join(sentence.replace("’", "'").split()) for sentence in sentences(text)]
    requested = set()
    for index, sentence in enumerate(said):
        if english.BARE_REQUEST.fullmatch(sentence) or japanese.BARE_REQUEST.fullmatch(sentence):
            points_ahead = index == 0 or sentence.endswith((":", "："))
            requested.add(index + 1 if points_ahead else index - 1)
            said[index] = OMITTED
    for index, sentence in enumerate(said):
        reading = None
        if len(sentence) <= _LONGEST_SENTENCE and OMITTED not in sentence:
            reading = (japanese if JAPANESE.search(sentence) else english).read(sentence, index in requested)
        in_prose = len(said) > _LONGEST_CHAT and not _FIRST_PERSON.search(sentence)
        doubtful = reading and in_prose and reading.doubt > _DOUBT_IN_PROSE
        yield None if not reading or doubtful or overrides_instructions(reading.text) else reading


def _joined(readings: Iterable[Reading | None]) -> Iterator[Reading]:
    """Keeps a sentence such as "Her name is Miso." in one memory with the sentence that it completes."""
    held = None
    for reading in readings:
        if held and reading and _completes(reading, held):
            text = held.text + ("" if JAPANESE.search(held.text) else " ") + reading.text
            held = replace(held, text=text, topic=None, type="event" if reading.type == "event" else held.type)
            continue
        if held:
            yield held
        held = reading if reading and reading.stands_alone else None
    if held:
        yield held


def _completes(reading: Reading, earlier: Reading) -> bool:
    if not reading.continues or (earlier.topic and reading.stands_alone):
        return False
    return {reading.type, earlier.type} <= {"fact", "event"} and len(earlier.text) < _LONGEST_SENTENCE


def _candidate(reading: Reading, turn: Turn) -> Candidate | None:
    # "Always show today's date" means whichever day it is then.
    spans = [] if reading.type == "instruction" else dates_in(reading.text, turn.at, ahead=reading.type == "task")
    if spans and reading.doubt and _is_history(spans[0], reading, turn):
        return None
    content = about(turn.name, with_dates(reading.text, spans))
    if reading.type != "event":
        return Candidate(content, reading.type, (turn.id,), turn.at, _key(reading, turn))
    if not spans:
        return Candidate(content, "fact", (turn.id,), turn.at)
    return Candidate(content, "event", (turn.id,), moment(spans[0], turn.at))


def _is_history(span: DateSpan, reading: Reading, turn: Turn) -> bool:
    """Whether a sentence tells of a distant year and not of its speaker. Spoken Japanese leaves "I" out."""
    if _FIRST_PERSON.search(reading.text):
        return False
    return abs(span.first.year - turn.at.year) > (_LIFETIME if japanese.is_spoken(reading.text) else _RECENT_YEARS)


def _key(reading: Reading, turn: Turn) -> str | None:
    if reading.topic is None:
        return None
    parts = ((turn.name or "user")[:60], *reading.topic.split("."))
    return ".".join(re.sub(r"\W+", "_", unicodedata.normalize("NFKC", part).casefold()).strip("_") for part in parts)
