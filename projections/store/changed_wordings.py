"""A quick test of whether a passage could be restating a memory that no longer holds."""

from daicho.projections.fold.state import Memory
from daicho.text.sentences import sentences
from daicho.text.similarity import signature

_MOST_PASSAGES = 10_000


class ChangedWordings:
    """Holds hashes and no text. It never forgets a doubt, which at worst costs a closer look."""

    def __init__(self) -> None:
        self._wordings: set[int] = set()
        self._sentences: dict[int, tuple[int, ...]] = {}

    def __bool__(self) -> bool:
        return bool(self._wordings)

    def note(self, memory: Memory) -> None:
        if memory.forgotten or memory.succession or memory.earlier_wordings or memory.statement.expires_at:
            self._wordings.update(hash(signature(w)) for w in (*memory.earlier_wordings, memory.statement.content))

    def touch(self, passage: str) -> bool:
        """Whether a sentence of the passage is worded like a memory that has changed, or will."""
        if (found := self._sentences.get(hash(passage))) is None:
            if len(self._sentences) >= _MOST_PASSAGES:
                self._sentences.clear()
            found = self._sentences[hash(passage)] = tuple(hash(signature(each)) for each in sentences(passage))
        return not self._wordings.isdisjoint(found)
