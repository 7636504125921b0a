"""The standing consent in an export, which adds to the identity's own."""

from datetime import datetime

from daicho.errors import Invalid
from daicho.producers.gate.screen import CATEGORIES
from daicho.producers.importing.intake.steps import Context, Outcome, Step, duplicate
from daicho.producers.writer.command import Decision
from daicho.projections.store.working.working_set import WorkingSet
from daicho.schemas.events import StandingConsentChanged
from daicho.schemas.wire.transfer import ConsentLine, LineVerdict


def steps(context: Context, line: ConsentLine) -> list[Step]:
    """It applies once, so importing again does not undo a withdrawal."""
    if not set(line.categories) <= set(CATEGORIES):
        raise Invalid(f"categories: the categories are {', '.join(CATEGORIES)}")

    def decide(working_set: WorkingSet, now: datetime) -> Outcome:
        if working_set.receipt(line.id):  # the export is this identity's own
            return duplicate(None)
        standing = working_set.state.standing_consent
        change = Decision([StandingConsentChanged(categories=tuple(sorted(standing.union(line.categories))))])
        return LineVerdict(status="duplicate" if standing.issuperset(line.categories) else "stored"), change

    step = Step(decide, None, id=context.id("cmd", line.id))
    step.verdict = LineVerdict(status="duplicate")  # a command that has applied before is not decided again
    return [step]
