"""The arithmetic of a diff. It holds counts and ids, and no text."""

from pydantic import BaseModel

from daicho.processors.migration.move import Answer
from daicho.schemas.wire.migration import Figures, Latency, Summary
from daicho.text.languages import ENGLISH, can_read

_EXAMPLES = 20
_TIMINGS = 1000
_JAPANESE = frozenset({"ja"})


def script_of(query: str) -> str:
    return "latin" if can_read(ENGLISH, query) else "japanese" if can_read(_JAPANESE, query) else "other"


def missed(ranking: list[str], other: list[str]) -> float:
    """The share of a ranking that the other lacks. Each hit counts half as much as the one above it."""
    weights = {id: 0.5**rank for rank, id in enumerate(ranking)}
    return sum(weights[id] for id in weights.keys() - set(other)) / sum(weights.values()) if ranking else 0.0


class Comparison(BaseModel):
    """One recall, on both sides."""

    id: str
    subject: str
    old_only: list[str]
    new_only: list[str]
    shared: int
    loss: float
    gain: float

    @classmethod
    def of(cls, id: str, subject: str, old: list[str], new: list[str]) -> "Comparison":
        both = set(old) & set(new)
        return cls(
            id=id,
            subject=subject,
            old_only=[each for each in old if each not in both],
            new_only=[each for each in new if each not in both],
            shared=len(both),
            loss=missed(old, new),
            gain=missed(new, old),
        )

    @property
    def overlap(self) -> float:
        longer = self.shared + max(len(self.old_only), len(self.new_only))
        return self.shared / longer if longer else 1.0


class Sums(BaseModel):
    compared: int = 0
    shared: int = 0
    old_only: int = 0
    new_only: int = 0
    old_answered: int = 0
    new_answered: int = 0
    both_answered: int = 0
    overlap: float = 0
    loss: float = 0
    gain: float = 0

    def add(self, one: Comparison) -> None:
        old, new = bool(one.shared or one.old_only), bool(one.shared or one.new_only)
        self.compared += 1
        self.shared += one.shared
        self.old_only += len(one.old_only)
        self.new_only += len(one.new_only)
        self.old_answered += old
        self.new_answered += new
        self.both_answered += old and new
        self.overlap += one.overlap if old or new else 0
        self.loss += one.loss
        self.gain += one.gain

    def figures(self) -> Figures:
        """A recall that finds nothing can lose nothing, so it does not water the means down."""
        return Figures(
            **self.model_dump(include={"compared", "shared", "old_only", "new_only"}),
            overlap=_mean(self.overlap, self.old_answered + self.new_answered - self.both_answered),
            loss=_mean(self.loss, self.old_answered),
            gain=_mean(self.gain, self.new_answered),
            only_old_answered=self.old_answered - self.both_answered,
            only_new_answered=self.new_answered - self.both_answered,
        )


class Tally(BaseModel):
    """Probes are summed apart: a stored text finds itself on any side, which would flatter the real recalls."""

    label: str = ""
    recalls: Sums = Sums()
    probes: Sums = Sums()
    by_script: dict[str, Sums] = {}
    skipped: int = 0
    failed: int = 0
    subjects: set[str] = set()
    timings: list[tuple[float, float]] = []
    worst: list[Comparison] = []
    gains: list[Comparison] = []

    def add(self, one: Comparison, script: str, old: Answer, new: Answer, *, probe: bool) -> None:
        for sums in [self.probes] if probe else [self.recalls, self.by_script.setdefault(script, Sums())]:
            sums.add(one)
        self.subjects.add(one.subject)
        self.timings = [*self.timings[1 - _TIMINGS :], (old.seconds, new.seconds)]
        if one.old_only:
            self.worst = sorted([*_unlike(self.worst, one), one], key=lambda each: -each.loss)[:_EXAMPLES]
        if one.new_only:
            self.gains = sorted([*_unlike(self.gains, one), one], key=lambda each: each.loss - each.gain)[:_EXAMPLES]

    def summary(self) -> Summary:
        return Summary(
            **dict(self.recalls.figures()),
            probes=self.probes.figures(),
            skipped=self.skipped,
            failed=self.failed,
            old_latency=_latency([old for old, _ in self.timings]),
            new_latency=_latency([new for _, new in self.timings]),
        )


def _unlike(examples: list[Comparison], one: Comparison) -> list[Comparison]:
    """A recall that is made again and again is one example."""
    return [each for each in examples if (each.old_only, each.new_only) != (one.old_only, one.new_only)]


def _mean(total: float, count: int) -> float | None:
    return round(total / count, 4) if count else None


def _latency(seconds: list[float]) -> Latency | None:
    if not seconds:
        return None
    ordered = sorted(seconds)
    p50, p95 = (round(1000 * ordered[int(share * len(ordered))], 2) for share in (0.5, 0.95))
    return Latency(p50_ms=p50, p95_ms=p95)
