"""Takes consolidations apart: on request, and when one of a summary's sources is changed."""

from collections.abc import Iterable, Sequence

from daicho.projections.fold.state import Memory, State
from daicho.schemas.events import Event, MemoryForgotten, MemoryRestored


def undoing(keeper: Memory, sources: Sequence[Memory]) -> list[Event]:
    """Restore the sources, and forget the memory that stood in for them if it is only their summary."""
    events: list[Event] = [MemoryRestored(item_id=source.id) for source in sources]
    if keeper.derived_from and keeper.version == 1 and not keeper.forgotten:
        events.append(MemoryForgotten(item_id=keeper.id))
    return events


def dissolving(state: State, ids: Iterable[str]) -> list[Event]:
    """Undo the summaries that stand in for any of these memories, or they would go on saying what was withdrawn."""
    events: list[Event] = []
    for id in dict.fromkeys(_stand_in(state, id) for id in ids):
        summary = state.memories.get(id or "")
        if summary and summary.derived_from and not summary.forgotten:
            sources = [state.memories[each] for each in summary.derived_from if _stand_in(state, each) == id]
            events += undoing(summary, sources)
    return events


def _stand_in(state: State, id: str) -> str | None:
    memory = state.memories.get(id)
    return memory.forgotten.merged_into if memory and memory.forgotten else None
