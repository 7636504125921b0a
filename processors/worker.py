"""A background thread that does one job, again and again, and says what is wrong when it can't."""

import logging
import threading
import traceback
from collections.abc import Callable

from tenacity import Retrying, wait_exponential

from daicho.errors import DaichoError
from daicho.projections.store.holders import Elsewhere

logger = logging.getLogger(__name__)

_FIRST_REST = 0.2
_BACK_OFF = wait_exponential(multiplier=2 * _FIRST_REST, max=30)
_PATIENCE_AT_STOP = 15.0
_AFTER_A_MOVE = 0.2


def describe(error: BaseException) -> str:
    """A failure in words that are safe to log. Only our own messages are known to hold no user's text."""
    if isinstance(error, DaichoError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"unexpected {type(error).__name__} at {places}"


class Worker:
    """`step` returns the seconds to sleep, which `wake` cuts short. After a failure it is retried ever more slowly."""

    def __init__(self, name: str, step: Callable[[], float], woken: threading.Event | None = None) -> None:
        """Whoever sets `woken`, such as a subscription, wakes it."""
        self.name = name
        self.problem: str | None = None
        self.stopping = threading.Event()
        self._step = step
        self._woken = woken or threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"daicho-{name}", daemon=True)

    @classmethod
    def every(
        cls, seconds: float, name: str, job: Callable[[], object], woken: threading.Event | None = None
    ) -> "Worker":
        """A worker that does a job at the start, and then at an interval."""

        def step() -> float:
            job()
            return seconds

        return cls(name, step, woken)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping.set()
        self._woken.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(_PATIENCE_AT_STOP)

    def _run(self) -> None:
        retrying = Retrying(wait=_BACK_OFF, sleep=self._rest)
        while not self.stopping.is_set():
            try:
                pause = self._attempt()
            except Exception:
                self._rest(_FIRST_REST)
                pause = retrying(self._attempt)
            if pause:
                self._woken.wait(pause)

    def _attempt(self) -> float:
        self._woken.clear()
        if self.stopping.is_set():
            return 0
        try:
            pause = self._step()
        except Elsewhere:  # what it had in hand has just moved to another node
            return _AFTER_A_MOVE
        except Exception as error:
            problem = describe(error)
            if problem != self.problem and not self.stopping.is_set():
                logger.warning("%s: %s", self.name, problem)
            self.problem = problem
            raise
        self.problem = None
        return pause

    def _rest(self, seconds: float) -> None:
        self.stopping.wait(seconds)
