"""Failures that a user can act on. A message names the cause and never quotes stored text."""


class DaichoError(Exception):
    """The base of every expected failure; `status` and `code` are its HTTP status and problem type."""

    status = 500
    code = "failure"


class Invalid(DaichoError):
    """The request or file is malformed."""

    status = 422
    code = "invalid"


class TooLarge(Invalid):
    """The request is over a size limit."""

    status = 413
    code = "too-large"


class Unauthenticated(DaichoError):
    """The credential is missing, unknown, expired or revoked."""

    status = 401
    code = "unauthenticated"


class Forbidden(DaichoError):
    """The credential lacks the role, grant or domain."""

    status = 403
    code = "forbidden"


class NotFound(DaichoError):
    """The caller's identity holds no such thing."""

    status = 404
    code = "not-found"


class Conflict(DaichoError):
    """The request does not fit the present state."""

    status = 409
    code = "conflict"


class Unavailable(DaichoError):
    """Something needed did not answer in time. A write's outcome is unknown, and it is safe to retry."""

    status = 503
    code = "unavailable"

    def __init__(self, message: str, retry_after: float = 1.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Overloaded(Unavailable):
    """The caller is over its rate or its share of the queue. Nothing was written."""

    status = 429
    code = "overloaded"


class Misconfigured(DaichoError):
    """The set-up is wrong; the message names the fix."""

    code = "misconfigured"


class Damaged(DaichoError):
    """The ledger, the key store or a read model is not as it was written."""

    status = 503
    code = "damaged"
