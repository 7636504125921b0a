"""Finds the turn that a short reply answers, since "Yes, the second one" says nothing alone."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from daicho.projections.queries.recall.outdated import Outdated
from daicho.projections.search.context import count_tokens, source_of
from daicho.projections.search.corpus.corpus import Corpus
from daicho.projections.search.corpus.entry import Entry
from daicho.projections.search.corpus.traits import ASKS
from daicho.projections.search.query import Match
from daicho.text.passages import passages
from daicho.text.sentences import sentences

_SHORT_REPLY, _SHORT_ANSWER = 16, 40  # in tokens: a reply to anything, and to a question
_LONGEST_RUN = 3  # of turns by one speaker, as people write in a chat
_LONGEST_QUOTE = 200  # in characters
_LAST_SENTENCES = 3


def with_turns_answered(corpus: Corpus, matches: Sequence[Match], outdated: Outdated, at: datetime) -> list[Match]:
    """The matches, each short reply with the end of the other speaker's turn before it, as that stands `at` a time."""
    rows = [_answered(corpus, match, at.timestamp()) for match in matches]
    corpus.prefetch(list(filter(None, rows)))
    return [
        replace(match, replies_to=_quote(corpus.entry(row), outdated)) if row else match
        for match, row in zip(matches, rows, strict=True)
    ]


def _answered(corpus: Corpus, match: Match, moment: float) -> int | None:
    text, rows = match.entry.text, corpus.rows
    if match.entry.kind != "message" or len(text) > 4 * _SHORT_ANSWER or (size := count_tokens(text)) > _SHORT_ANSWER:
        return None
    row = reply = corpus.spans[match.entry.id].start
    for _ in range(_LONGEST_RUN):
        row = rows.before.item(row)
        if not row or not rows.since[row] <= moment < rows.until[row]:
            return None
        if rows.role[row] != rows.role[reply] or rows.speaker[row] != rows.speaker[reply]:
            break
    else:
        return None
    asks = rows.traits.item(row + rows.count.item(row) - 1) & ASKS
    is_spoken = rows.labels.value(rows.role.item(row)) in ("user", "assistant")
    return row if is_spoken and (asks or (size <= _SHORT_REPLY and row == rows.before[reply])) else None


def _quote(entry: Entry, outdated: Outdated) -> str | None:
    """The last few sentences that still hold, and at least a part of the very last."""
    said = sentences(outdated.text_of(entry, passages(entry.text)[-1]))[-_LAST_SENTENCES:]
    while len(said) > 1 and sum(map(len, said)) > _LONGEST_QUOTE:
        del said[0]
    text = " ".join(said)
    return f"{source_of(entry)}: {'…' if len(text) > _LONGEST_QUOTE else ''}{text[-_LONGEST_QUOTE:]}" if text else None
