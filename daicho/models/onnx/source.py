"""Finds a model's published files: in a folder, in the hub's cache, or on the hub."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from daicho.errors import Unavailable
from daicho.models.progress import OnProgress, Progress


class Source:
    """The files of one model, which is named by its folder or by its name on the Hugging Face hub."""

    def __init__(self, name: str, on_progress: OnProgress) -> None:
        self.name = name
        self._on_progress = on_progress
        folder = Path(name).expanduser()
        self.folder = folder if folder.is_dir() or name.startswith(("/", ".", "~")) else None

    def at_hand(self, file: str) -> Path | None:
        """The file, if it is on this machine."""
        if self.folder:
            return self.folder / file if (self.folder / file).is_file() else None
        from huggingface_hub import try_to_load_from_cache

        path = try_to_load_from_cache(self.name, file)
        return Path(path) if isinstance(path, str) else None

    def find(self, file: str) -> Path | None:
        """The file, fetched if need be, or None if the model has no such file."""
        if (path := self.at_hand(file)) or self.folder:
            return path
        from huggingface_hub import errors, hf_hub_download

        try:
            with _without_notices():
                return Path(hf_hub_download(self.name, file, tqdm_class=self._bar()))
        except errors.RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            if isinstance(cause := error.__cause__, errors.HfHubHTTPError) and cause.response.status_code == 404:
                return None  # a mirror's plain 404, without the header by which the hub says what is missing
            raise Unavailable(
                f"The model {self.name} cannot be downloaded ({type(error).__name__}). Check its name and the "
                "network, or give a folder that holds it."
            ) from error

    def require(self, file: str) -> Path:
        if path := self.find(file):
            return path
        raise Unavailable(f"The model {self.name} holds no {file}.")

    def _bar(self) -> Any:
        """The hub's client reports its progress only to a progress bar, so this one draws nothing and passes it on."""
        from huggingface_hub.utils.tqdm import tqdm

        name, on_progress = self.name, self._on_progress

        class Bar(tqdm):
            def __init__(self, total: int | None = None, initial: int = 0, **_: object) -> None:
                super().__init__(total=total, initial=initial, disable=True)  # type: ignore[no-untyped-call]

            def update(self, n: float = 1) -> None:
                self.n += n
                on_progress(Progress(name, "fetching", int(self.n), self.total))

        return Bar


@contextmanager
def _without_notices() -> Iterator[None]:
    """The hub's client prints the server's notices, such as advice to get a token, on standard error."""

    def is_wanted(record: logging.LogRecord) -> bool:
        return record.funcName != "_warn_on_warning_headers"

    logger = logging.getLogger("huggingface_hub.utils._http")
    logger.addFilter(is_wanted)
    try:
        yield
    finally:
        logger.removeFilter(is_wanted)
