"""A migration's status and diff, as lines for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from daicho.schemas.wire.migration import Diff, Example, Figures, Generation, Migration, Source

_EXAMPLES = 3
_HITS = 3
_LISTED = 20
_NEXT = {
    "shadow-write": "wait: daicho migrate status --wait",
    "parallel-read": "read `daicho migrate diff`, then cut-over or abort",
    "cut-over": "retire, or roll-back",
}


def status_lines(migration: "Migration") -> Iterator[str]:
    yield f"{migration.kind} migration, stage {migration.stage}" if migration.stage else "no migration is under way"
    if migration.node:
        yield f"node       {migration.node}"
    yield from map(_generation, migration.generations)
    if migration.source:
        yield from _source(migration.source)
    if diff := migration.diff:
        yield f"compared   {diff.compared:,} recalls, loss {_share(diff.loss)} (limit {_share(migration.max_loss)})"
        if diff.probes.compared:
            yield f"           {diff.probes.compared:,} probes, loss {_share(diff.probes.loss)}"
    yield from (f"problem    {part}: {problem}" for part, problem in migration.problems.items())
    if migration.stage:
        yield f"next       {_NEXT[migration.stage]}"


def diff_lines(diff: "Diff") -> Iterator[str]:
    yield _row("", "recalls", "shared", "old only", "new only", "overlap@k", "loss", "gain")
    yield _figures("all", diff)
    yield from (_figures(f"  {script}", figures) for script, figures in diff.by_script.items())
    if diff.probes.compared:
        yield _figures("probes", diff.probes)
    yield ""
    yield f"answered only by the old side: {diff.only_old_answered:,}; only by the new: {diff.only_new_answered:,}"
    for side, latency in (("old", diff.old_latency), ("new", diff.new_latency)):
        if latency:
            yield f"{side} side's latency: median {latency.p50_ms:g} ms, 95th percentile {latency.p95_ms:g} ms"
    if diff.skipped or diff.failed or diff.queued:
        yield f"recalls skipped: {diff.skipped:,}; failed: {diff.failed:,}; waiting: {diff.queued:,}"
    for title, examples in (("Worst", diff.worst), ("Gains", diff.gains)):
        if examples:
            yield f"\n{title} (- old only, + new only):"
            for example in examples[:_EXAMPLES]:
                yield from _example(example)
    if diff.refusals:
        yield "\nRows that are not memories here:"
        yield from _some([f"{r.identity}, row {r.row}: {r.verdict} ({', '.join(r.reasons)})" for r in diff.refusals])
    if diff.not_compared:
        yield "\nIdentities not compared yet (`daicho migrate probe` compares them):"
        yield from _some(diff.not_compared)


def _generation(one: "Generation") -> str:
    ranking = f"fusion {one.fusion}, min similarity {one.min_similarity:g}" + (
        f", {one.reranker}" if one.reranker else ""
    )
    behind = (
        f"; {one.lag:,} records and {one.pending_vectors:,} vectors behind" if one.lag or one.pending_vectors else ""
    )
    return f"{one.role:<10} embedder {one.embedder}, tokenizer {one.tokenizer}, {ranking}{behind}"


def _source(source: "Source") -> Iterator[str]:
    yield f"source     {source.name}: {source.rows_read:,} of {source.rows_total:,} rows read"
    rows = source.verdicts | ({"with no identity": source.unowned} if source.unowned else {})
    for label, counts in (("rows", rows), ("reasons", source.reasons)):
        if counts:
            yield f"{label:<10} " + ", ".join(f"{count:,} {name}" for name, count in counts.items())
    if source.behind or source.failed_writes:
        yield f"writes     identities behind: {source.behind:,}; failed attempts so far: {source.failed_writes:,}"


def _figures(label: str, figures: "Figures") -> str:
    counts = (figures.compared, figures.shared, figures.old_only, figures.new_only)
    return _row(label, *(f"{n:,}" for n in counts), *map(_share, (figures.overlap, figures.loss, figures.gain)))


def _row(label: str, *cells: str) -> str:
    return f"{label:<10}" + "".join(f"{cell:>10}" for cell in cells)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _example(example: "Example") -> Iterator[str]:
    yield f"  {example.identity}: {_line(example.query or '(query not kept)')}  [loss {_share(example.loss)}]"
    for sign, hits in (("-", example.old_only), ("+", example.new_only)):
        yield from (f"    {sign} {hit.id}  {_line(hit.excerpt or '')}" for hit in hits[:_HITS])


def _line(text: str) -> str:
    return " ".join(text.split())[:120]


def _some(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_LISTED])
    if len(lines) > _LISTED:
        yield f"  and {len(lines) - _LISTED:,} more, which --json lists"
