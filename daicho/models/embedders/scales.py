"""What a cosine means. One model's 0.75 is a paraphrase, and another's is two texts with nothing in common."""

from typing import NamedTuple


class Scale(NamedTuple):
    """The cosines of one model between a question and the turns of a conversation."""

    unrelated: float  # the median, for turns that do not answer it
    spread: float  # their standard deviation
    floor: float  # below this, nearness alone finds nothing

    @property
    def close(self) -> float:
        """Below this, the likeness is slight."""
        return self.unrelated + 2.5 * self.spread


_USUAL = Scale(unrelated=0.07, spread=0.1, floor=0.16)  # the MiniLM family, and most other models
_BY_NAME = {"granite-embedding-97m-multilingual": Scale(unrelated=0.75, spread=0.03, floor=0.73)}


def scale_of(embedder: str, min_similarity: float | None = None) -> Scale:
    """The scale of a model, by its hub name or by a folder that is named after it."""
    scale = next((scale for name, scale in _BY_NAME.items() if name in embedder.lower()), _USUAL)
    return scale if min_similarity is None else scale._replace(floor=min_similarity)
