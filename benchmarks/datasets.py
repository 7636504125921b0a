"""Reads the data sets in their original formats. docs/benchmarks.md says where to get them."""

import json
import lzma
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

SHIPPED = Path(__file__).parent / "data"
"""The folder of the sets that come with the project."""

_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True, slots=True)
class Turn:
    """One message, as it is sent to `ingest`."""

    id: str
    session_id: str
    role: str
    content: str
    name: str | None = None
    timestamp: datetime | None = None

    def message(self) -> dict[str, str]:
        """The turn as an item of the request's `messages`."""
        optional = {"name": self.name, "timestamp": self.timestamp.isoformat() if self.timestamp else None}
        return {"id": self.id, "role": self.role, "content": self.content} | {k: v for k, v in optional.items() if v}


@dataclass(frozen=True, slots=True)
class Question:
    """A query, with the ids of the turns that hold its answer."""

    text: str
    evidence: frozenset[str]
    category: str
    stale: frozenset[str] = frozenset()  # the turns that give an answer which is no longer true
    sessions: frozenset[str] = frozenset()  # the sessions that hold the answer, where the set names them


@dataclass(frozen=True, slots=True)
class Conversation:
    """All that one identity is told and asked."""

    id: str
    turns: list[Turn]
    questions: list[Question]

    def sessions(self) -> list[tuple[str, list[Turn]]]:
        return [(session, list(turns)) for session, turns in groupby(self.turns, lambda turn: turn.session_id)]


def load_locomo(folder: Path) -> list[Conversation]:
    """Categories 1 to 4. Malformed evidence ids are repaired, and those that name no turn are dropped."""
    conversations = []
    for sample in (sample for file in _files(folder, "*.json") for sample in _read(file)):
        talk = sample["conversation"]
        turns = []
        for session in sorted((k for k in talk if re.fullmatch(r"session_\d+", k)), key=lambda k: int(k[8:])):
            at = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
            for turn in talk[session]:
                content = " ".join(filter(None, [turn["text"], turn.get("blip_caption")]))
                turns.append(Turn(turn["dia_id"], session, "user", content, turn["speaker"], at))
        asked = [
            (qa["question"], _locomo_ids(qa["evidence"]), _LOCOMO_CATEGORIES[qa["category"]])
            for qa in sample["qa"]
            if qa["category"] in _LOCOMO_CATEGORIES
        ]
        conversations.append(_conversation(f"locomo-{sample['sample_id']}", turns, asked))
    return conversations


def load_beam(folder: Path) -> list[Conversation]:
    """A batch is a session, dated by its time anchor. Questions with no source turns are left out."""
    conversations = []
    for file in _files(folder, "*/chat.json"):
        turns = []
        at = None
        for number, batch in enumerate(_read(file), 1):
            for message in (message for exchange in batch["turns"] for message in exchange):
                if anchor := message.get("time_anchor"):
                    at = datetime.strptime(anchor, "%B-%d-%Y").replace(tzinfo=UTC)
                content = re.sub(r"\s*->->[^\n]*\s*$", "", message["content"])
                turns.append(Turn(str(message["id"]), f"batch-{number}", message["role"], content, None, at))
        probes = _read(file.parent / "probing_questions" / "probing_questions.json")
        asked = [
            (probe["question"], set(_beam_ids(probe.get("source_chat_ids"))), category)
            for category, group in probes.items()
            for probe in group
        ]
        conversations.append(_conversation(f"beam-{file.parent.name}", turns, asked))
    return conversations


def load_jsquad(folder: Path) -> list[Conversation]:
    """One identity, in which each paragraph is a message in a session of its own."""
    articles = [article for file in _files(folder, "*.json") for article in _read(file)["data"]]
    turns, asked = [], []
    for number, paragraph in enumerate(paragraph for article in articles for paragraph in article["paragraphs"]):
        id = f"p{number}"
        turns.append(Turn(id, id, "user", paragraph["context"]))
        asked += [(qa["question"], {id}, "single-hop") for qa in paragraph["qas"]]
    return [_conversation("jsquad", turns, asked)]


def load_longmemeval(folder: Path) -> list[Conversation]:
    """One identity for each answerable question. Sessions are renamed, because their ids give the answer away."""
    conversations = []
    for record in (record for file in _files(folder, "*.json*") for record in _read(file)):
        turns, evidence, sessions = [], set(), set()
        haystack = zip(
            record["haystack_dates"], record["haystack_session_ids"], record["haystack_sessions"], strict=True
        )
        for number, (date, name, messages) in enumerate(sorted(haystack, key=lambda session: session[0]), 1):
            at = datetime.strptime(re.sub(r" \(\w+\)", "", date), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
            if name in record["answer_session_ids"]:
                sessions.add(f"s{number}")
            for place, message in enumerate(messages, 1):
                if message["content"].strip():
                    turns.append(
                        Turn(f"s{number}.{place}", f"s{number}", message["role"], message["content"], None, at)
                    )
                    if message.get("has_answer"):
                        evidence.add(turns[-1].id)
        if evidence and not record["question_id"].endswith("_abs"):
            asked = record["question"], frozenset(evidence), record["question_type"]
            question = Question(*asked, sessions=frozenset(sessions))
            conversations.append(Conversation(f"longmemeval-{record['question_id']}", turns, [question]))
    return conversations


def load_everyday(folder: Path, language: str) -> list[Conversation]:
    """The histories in one language, such as `en-personal.json`. Questions with no answer are left out."""
    conversations = []
    for file in _files(folder, f"{language}-*.json"):
        history = _read(file)
        turns = [
            Turn(m["id"], session, m["role"], m["content"], m.get("name"), datetime.fromisoformat(m["timestamp"]))
            for session, messages in history["sessions"].items()
            for m in messages
        ]
        questions = [
            Question(asked["q"], frozenset(asked["evidence"]), asked["category"], frozenset(asked.get("stale", ())))
            for asked in history["questions"]
            if asked["evidence"]
        ]
        conversations.append(Conversation(f"everyday-{file.stem}", turns, questions))
    return conversations


LOADERS: dict[str, Callable[[Path], list[Conversation]]] = {
    "everyday-en": partial(load_everyday, language="en"),
    "everyday-ja": partial(load_everyday, language="ja"),
    "longmemeval": load_longmemeval,
    "locomo": load_locomo,
    "beam": load_beam,
    "jsquad": load_jsquad,
}


def folder_of(data: Path, name: str) -> Path:
    """Where a set's files are. The everyday sets of both languages share a folder."""
    return data / name.partition("-")[0]


def _conversation(id: str, turns: list[Turn], asked: list[tuple[str, set[str], str]]) -> Conversation:
    known = frozenset(turn.id for turn in turns)
    questions = [Question(text, known & evidence, category) for text, evidence, category in asked]
    return Conversation(id, turns, [question for question in questions if question.evidence])


def _locomo_ids(evidence: list[str]) -> set[str]:
    return {f"D{int(session)}:{int(turn)}" for session, turn in re.findall(r"D:?(\d+):(\d+)", " ".join(evidence))}


def _beam_ids(source: Any) -> Iterator[str]:
    if isinstance(source, dict | list):
        for inner in source.values() if isinstance(source, dict) else source:
            yield from _beam_ids(inner)
    elif source is not None:
        yield str(source)


def _files(folder: Path, pattern: str) -> list[Path]:
    files = sorted(folder.glob(pattern))
    if not files:
        raise SystemExit(f"{folder} holds no {pattern}: see docs/benchmarks.md for the data.")
    return files


def _read(file: Path) -> Any:
    content = file.read_bytes()
    return json.loads(lzma.decompress(content) if file.suffix == ".xz" else content)
