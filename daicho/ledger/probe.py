"""Asks a store a question without waiting out its whole time-out when it is away."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from daicho.errors import Unavailable

Result = TypeVar("Result")

PATIENCE = 2.0
_PATIENCE_IN_AN_OUTAGE = 0.2


class Probe:
    """The first caller to meet an outage waits `patience` seconds. Later ones fail at once, until the store answers."""

    def __init__(self, name: str, patience: float = PATIENCE) -> None:
        self._name = name
        self._patience = patience
        self._lock = threading.Lock()
        self._away = False
        self._watchers = 0

    def ask(self, question: Callable[[], Result]) -> Result:
        answer: Future[Result] = Future()
        with self._lock:
            if self._away and self._watchers:
                raise Unavailable(f"{self._name} does not answer")
            self._watchers += 1
            patience = _PATIENCE_IN_AN_OUTAGE if self._away else self._patience
        threading.Thread(target=self._wait, args=(question, answer), name="daicho-probe", daemon=True).start()
        try:
            return answer.result(patience)
        except TimeoutError:
            with self._lock:
                self._away |= not answer.done()
            raise Unavailable(f"{self._name} does not answer") from None

    def _wait(self, question: Callable[[], Result], answer: Future[Result]) -> None:
        away = False
        try:
            answer.set_result(question())
        except Exception as error:
            away = isinstance(error, Unavailable)
            answer.set_exception(error)
        with self._lock:
            self._away, self._watchers = away, self._watchers - 1
