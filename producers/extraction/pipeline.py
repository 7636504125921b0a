"""Extraction with a model: draft in two parallel passes, check each draft, then label the survivors."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import TypeVar

from daicho.models.llm import prompts
from daicho.models.llm.client import Llm, LlmCutOff
from daicho.producers.extraction.candidates import Candidate, Turn
from daicho.producers.extraction.chunks import CHUNK_TOKENS, Chunk, chunks, lines
from daicho.producers.extraction.claims import TOOLS, Claim, after_check, as_candidate, from_draft, from_lesson
from daicho.producers.extraction.grounding import fold, is_evidence
from daicho.projections.search.context import count_tokens
from daicho.text.tokens import terms

S = TypeVar("S")
T = TypeVar("T")

_SPEAKERS = frozenset({"user", "assistant"})
_BATCH = 8
_KEYS_SHOWN = 60
_KNOWN_SHOWN = 24


def extract_with_model(
    llm: Llm,
    pool: Executor,
    turns: Sequence[Turn],
    *,
    earlier: Sequence[Turn] = (),
    keys: Sequence[str] = (),
    known: Sequence[str] = (),
    lessons: bool = False,
) -> list[Candidate]:
    """Every candidate with its verdict, dropped ones included, in the order said. Raises LlmFailed.

    `earlier` turns are background, `keys` are the identity's own, and `known` statements are not to be repeated.
    """
    passes: list[Callable[[], list[Claim]]] = []
    for chunk in chunks(lines(earlier, turns, _SPEAKERS)):
        passes += [partial(_halving, partial(draft, llm), chunk) for draft in (_full_pass, _detail_pass)]
    if lessons:
        runs = chunks(lines(earlier, turns, _SPEAKERS | TOOLS))
        passes += [partial(_halving, partial(_lesson_pass, llm), chunk) for chunk in runs]
    order = {turn.id: index for index, turn in enumerate(turns)}
    drafts = _distinct([claim for found in pool.map(lambda run: run(), passes) for claim in found])
    drafts.sort(key=lambda claim: order.get(claim.line.turn.id, -1))

    checks = pool.map(partial(_halving, partial(_check, llm)), _batches(_alive(drafts)))
    checked = [claim for batch in checks for claim in batch]

    # One batch after another, so that each sees the keys and statements of those before it.
    kept: list[Candidate] = []
    for batch in _batches(_distinct(_alive(checked))):
        so_far = [candidate for candidate in kept if candidate.verdict != "dropped"]
        all_keys = [*keys, *(candidate.key for candidate in so_far if candidate.key)]
        said = [*known, *(candidate.content for candidate in so_far)]
        kept += pool.submit(_halving, partial(_label, llm, all_keys, said), batch).result()
    dropped = [as_candidate(claim, None, ()) for claim in (*drafts, *checked) if claim.verdict == "dropped"]
    return _without_rival_keys(kept) + dropped


def _full_pass(llm: Llm, chunk: Chunk) -> list[Claim]:
    if not any(map(is_evidence, chunk)):
        return []
    return [
        from_draft(draft, chunk) for draft in llm.ask(prompts.FULL_PASS, _transcript(chunk), prompts.Facts).memories
    ]


def _detail_pass(llm: Llm, chunk: Chunk) -> list[Claim]:
    if not any(map(is_evidence, chunk)):
        return []
    reply = llm.ask(prompts.DETAIL_PASS, _transcript(chunk), prompts.Details)
    return [from_draft(draft, chunk) for draft in reply.memories]


def _lesson_pass(llm: Llm, chunk: Chunk) -> list[Claim]:
    if sum(line.turn.role in TOOLS for line in chunk) < 2:
        return []
    reply = llm.ask(prompts.LESSONS, _transcript(chunk), prompts.Lessons)
    return [from_lesson(lesson, chunk) for lesson in reply.lessons]


def _check(llm: Llm, claims: Sequence[Claim]) -> list[Claim]:
    # Lessons and facts number the same turn differently, so the lines are numbered afresh.
    shown = dict.fromkeys(line for claim in claims for line in claim.shown)
    numbers = {line: number for number, line in enumerate(shown, 1)}
    data = prompts.as_data(
        transcript=[replace(line, number=number, earlier=False).as_data() for line, number in numbers.items()],
        candidates=[
            {"id": id, "content": claim.content, "turns": [numbers[line] for line in claim.cited]}
            for id, claim in enumerate(claims, 1)
        ],
    )
    checks = {check.id: check for check in llm.ask(prompts.CHECK, data, prompts.Checks).checks}
    return [after_check(claim, checks.get(id)) for id, claim in enumerate(claims, 1)]


def _label(llm: Llm, keys: Sequence[str], known: Sequence[str], claims: Sequence[Claim]) -> list[Candidate]:
    wording = set(terms(" ".join(claim.content for claim in claims)))
    data = prompts.as_data(
        keys=_closest(keys, wording, _KEYS_SHOWN),
        known=[text[:300] for text in _closest(known, wording, _KNOWN_SHOWN)],
        memories=[{"id": id, "content": claim.content} for id, claim in enumerate(claims, 1)],
    )
    labels = {label.id: label for label in llm.ask(prompts.LABEL, data, prompts.Labels).labels}
    if labels.get(1) and not known:  # the first of all has nothing to repeat
        labels[1] = labels[1].model_copy(update={"repeats": False})
    return [as_candidate(claim, labels.get(id), keys) for id, claim in enumerate(claims, 1)]


def _halving(step: Callable[[Sequence[S]], list[T]], items: Sequence[S]) -> list[T]:
    """The same question would be cut off again, so it is asked of each half instead."""
    try:
        return step(items)
    except LlmCutOff:
        if len(items) < 2:
            raise
    middle = len(items) // 2
    return _halving(step, items[:middle]) + _halving(step, items[middle:])


def _transcript(chunk: Chunk) -> str:
    return prompts.as_data(transcript=[line.as_data() for line in chunk])


def _alive(claims: Sequence[Claim]) -> list[Claim]:
    return [claim for claim in claims if claim.verdict != "dropped"]


def _distinct(claims: Sequence[Claim]) -> list[Claim]:
    """Overlapping chunks and the two passes find the same statement in the same turn more than once."""
    first: dict[tuple[str, str, bool], Claim] = {}
    for claim in claims:
        first.setdefault((fold(claim.content), claim.line.turn.id, claim.verdict == "dropped"), claim)
    return list(first.values())


def _batches(claims: Sequence[Claim]) -> list[list[Claim]]:
    batches: list[list[Claim]] = [[]]
    for claim in claims:
        sources = {line.text for each in (*batches[-1], claim) for line in each.shown}
        if len(batches[-1]) == _BATCH or sum(map(count_tokens, sources)) > CHUNK_TOKENS:
            batches.append([])
        batches[-1].append(claim)
    return [batch for batch in batches if batch]


def _closest(texts: Sequence[str], wording: set[str], count: int) -> list[str]:
    return sorted(dict.fromkeys(texts), key=lambda text: -len(wording.intersection(terms(text))))[:count]


def _without_rival_keys(candidates: list[Candidate]) -> list[Candidate]:
    """Two things said in one breath are both true, so neither may replace the other."""
    uses = Counter((candidate.key, candidate.cites) for candidate in candidates)
    return [replace(each, key=None) if uses[each.key, each.cites] > 1 else each for each in candidates]
