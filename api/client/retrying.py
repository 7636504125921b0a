"""When a request to a node is sent again. Every write carries an idempotency key, so that is always safe."""

from typing import Any

from tenacity import (
    RetryCallState,
    retry_if_exception,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    wait_incrementing,
    wait_random_exponential,
)

from daicho.api.client.endpoint import Disconnected, Endpoint
from daicho.errors import Damaged, Overloaded, Unavailable

_BACK_OFF = wait_incrementing(start=0.05, increment=0.05)
_LONGEST_RETRY_AFTER = 2
_LONGEST_OUTAGE = 300


def retry_policy(endpoint: Endpoint) -> dict[str, Any]:
    """The arguments of tenacity's `Retrying` or `AsyncRetrying`."""
    stop = stop_after_attempt(endpoint.attempts)
    return {"retry": retry_if_exception(_is_transient), "wait": _pause, "stop": stop, "reraise": True}


def follower_policy() -> dict[str, Any]:
    """The same for a follower of the change feed, which waits out a node's restart."""
    return {
        "retry": retry_if_exception_type((Unavailable, Damaged)),
        "wait": wait_random_exponential(multiplier=0.2, max=5),
        "stop": stop_after_delay(_LONGEST_OUTAGE),
        "reraise": True,
    }


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, Overloaded):
        return error.retry_after <= _LONGEST_RETRY_AFTER
    return isinstance(error, Disconnected)


def _pause(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, Overloaded) else _BACK_OFF(state)
