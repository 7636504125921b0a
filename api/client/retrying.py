"""When a request to a node is sent again. Every write carries an idempotency key, so that is always safe."""

from typing import Any

from tenacity import RetryCallState, retry_if_exception, stop_after_attempt, wait_incrementing

from daicho.api.client.endpoint import Disconnected, Endpoint
from daicho.errors import Overloaded

_BACK_OFF = wait_incrementing(start=0.05, increment=0.05)
_LONGEST_RETRY_AFTER = 2


def retry_policy(endpoint: Endpoint) -> dict[str, Any]:
    """The arguments of tenacity's `Retrying` or `AsyncRetrying`."""
    stop = stop_after_attempt(endpoint.attempts)
    return {"retry": retry_if_exception(_is_transient), "wait": _pause, "stop": stop, "reraise": True}


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, Overloaded):
        return error.retry_after <= _LONGEST_RETRY_AFTER
    return isinstance(error, Disconnected)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, Overloaded) else _BACK_OFF(state)
