"""What built a generation, and which generation is live."""

import os
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from daicho.errors import Damaged
from daicho.settings.recall import Fusion, RecallSettings

LAYOUT = 6
"""Raise it when the tables, the stored terms and labels, or the embedded texts change. Nodes then rebuild."""

_MANIFEST = "generation.json"
_DEFAULT = RecallSettings()


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a small file, so that a crash leaves either the old content or the new."""
    draft = path.with_name(f"{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class Shape(BaseModel):
    """The settings that decide what a recall returns. The embedder and the tokenizer also decide what is stored."""

    model_config = ConfigDict(frozen=True)

    embedder: str
    tokenizer: Literal["stemmed", "plain"]
    embedder_languages: str | None = _DEFAULT.embedder_languages
    fusion: Fusion = _DEFAULT.fusion
    reranker: str | None = _DEFAULT.reranker
    min_similarity: float | None = _DEFAULT.min_similarity

    def stores_like(self, other: "Shape") -> bool:
        """Whether files built for one can serve the other."""
        return (self.embedder, self.tokenizer) == (other.embedder, other.tokenizer)


def shape_of(source: RecallSettings | Shape) -> Shape:
    return Shape(**{name: getattr(source, name) for name in Shape.model_fields})


class Manifest(Shape):
    """What built a generation. `log` tells a ledger from its copy on another log."""

    layout: int = LAYOUT
    ledger_id: str
    log: str
    created_at: datetime

    def reshaped(self, shape: Shape) -> Self:
        return self.model_copy(update=dict(shape_of(shape)))

    def save(self, folder: Path) -> None:
        write_whole(folder / _MANIFEST, self.model_dump_json(indent=2))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / _MANIFEST).read_bytes())
        except (FileNotFoundError, ValueError):
            raise Damaged(f"the manifest of generation {folder.name} is missing or unreadable") from None
