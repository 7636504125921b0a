"""Which embedder and ranking are to serve. A cut-over's choice is in the key store, so every node and backup has it."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from daicho.ledger.keys.store import KeyStore
from daicho.projections.store.manifest import Shape, shape_of
from daicho.settings.all import Settings
from daicho.settings.recall import ENGLISH_EMBEDDER, RecallSettings

_SETTING = "recall.choice"
_UNSET = shape_of(RecallSettings())
_FORMAT_1_SIMILARITY = 0.22


class Choice(BaseModel):
    """`chosen` is what serves, which a cut-over sets apart from what the settings said at the last start."""

    configured: Shape
    chosen: Shape
    named: bool = False
    """Whether the settings named their embedder, and did not leave it to the default."""

    def following(self, configured: Shape, *, named: bool, keep_settings: bool) -> "Choice":
        """A setting that has changed since the last start wins over a cut-over. One that has not, does not."""
        last = self if named else self._with_todays_defaults()
        changes = {name: value for name, value in configured if value != getattr(last.configured, name)}
        if configured.embedder == "none":  # turns vectors off for this run, and no more
            changes.pop("embedder", None)
        if keep_settings:
            ranking = changes.keys() - {"embedder", "tokenizer"}
            changes = {name: changes[name] for name in ranking if changes[name] != getattr(_UNSET, name)}
        chosen = last.chosen.model_copy(update=changes)
        if chosen.embedder != last.chosen.embedder:
            chosen = chosen.model_copy(update={"embedder_languages": configured.embedder_languages})
        named = last.named if keep_settings or configured.embedder == "none" else named
        return Choice(configured=last.configured.model_copy(update=changes), chosen=chosen, named=named)

    def _with_todays_defaults(self) -> Self:
        """Format 1's default embedder gives way to today's, unless somebody chose it."""
        if self.named or self.configured.embedder != ENGLISH_EMBEDDER:
            return self
        former = {"embedder": ENGLISH_EMBEDDER, "min_similarity": _FORMAT_1_SIMILARITY}
        configured, chosen = (
            shape.model_copy(
                update={name: getattr(_UNSET, name) for name in former if getattr(shape, name) == former[name]}
            )
            for shape in (self.configured, self.chosen)
        )
        return self.model_copy(update={"configured": configured, "chosen": chosen})


class Choices:
    """A node of a cluster shares only its cut-overs, since its own settings may differ from the others'."""

    def __init__(self, keys: KeyStore, settings: Settings, format_1_file: Path) -> None:
        self.configured = shape_of(settings)
        self.named = "embedder" in settings.model_fields_set
        self._keys = keys
        self._is_alone = not settings.kafka
        self._format_1_file = format_1_file
        self._keep_settings = False
        self._seen: bytes | None = None
        self._choice = Choice(configured=self.configured, chosen=self.configured)

    @property
    def wanted(self) -> Shape:
        return self._choice.chosen

    def start(self, stored: Shape | None, *, keep_settings: bool) -> None:
        """`stored` is what built the read models, and `keep_settings` lets that win over the settings' defaults."""
        self._keep_settings = keep_settings
        self._read_format_1_file()
        self._seen = self._keys.setting(_SETTING)
        known, last = _parsed(self._seen), stored or self.configured
        self._follow(known or Choice(configured=last, chosen=last, named=self.named and not stored))
        if self._is_alone and self._choice != known and not (known and keep_settings):
            self._save()

    def refresh(self) -> None:
        """Learn of a cut-over on another node."""
        if not self._is_alone and (stored := self._keys.setting(_SETTING)) != self._seen:
            self._seen = stored
            if known := _parsed(stored):
                self._follow(known)

    def choose(self, shape: Shape) -> None:
        self._choice = self._choice.model_copy(update={"chosen": shape})
        self._save()

    def _follow(self, known: Choice) -> None:
        self._choice = known.following(self.configured, named=self.named, keep_settings=self._keep_settings)

    def _save(self) -> None:
        value = self._choice.model_dump_json().encode()
        while not self._keys.swap_setting(_SETTING, self._seen, value):
            self._seen = self._keys.setting(_SETTING)
        self._seen = value

    def _read_format_1_file(self) -> None:
        with suppress(FileNotFoundError):
            old = _parsed(self._format_1_file.read_bytes())
            if old and (self._is_alone or old.chosen != old.configured):
                self._keys.claim(_SETTING, old.model_dump_json().encode())
            self._format_1_file.unlink()


def _parsed(stored: bytes | None) -> Choice | None:
    try:
        return Choice.model_validate_json(stored) if stored else None
    except ValueError:
        return None
