"""What a call can raise. Each class stands for one gRPC status code, and `reason` tells its causes apart."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import grpc

    from evalgauge.v1 import error_pb2

ERROR_DETAIL_KEY = "evalgauge-error-bin"
"""The trailing metadata that carries a serialised `ErrorDetail` message."""
INVALID_ROWS_KEY = "evalgauge-invalid-rows-bin"
"""The trailing metadata that carries a serialised `InvalidRows` message."""


class Advice(NamedTuple):
    """How to put an error right: a stable code, and the advice in terms of Python's arguments."""

    code: str
    text: str


class _GrpcCode:
    """Looks an error's `grpc.StatusCode` up only when it is read, since a local client has no need to load gRPC."""

    def __get__(self, instance: object, owner: type["Error"]) -> "grpc.StatusCode":
        import grpc

        return grpc.StatusCode[owner.status]


class Error(Exception):
    """The base of every error of evalgauge. Raised as it is, it means a fault in the server.

    Attributes:
        code: The `grpc.StatusCode`.
        status: The name of that code.
        reason: A stable code for a program to act on, such as "missing_value". The message's wording may change.
        cause: What is wrong, without the advice, the column or the rows.
        advice: How to put it right, if that is known.
        batch_id: Set when `record` fails. Sending the same rows under this id counts them once.
    """

    code = _GrpcCode()
    status = "INTERNAL"
    reason = "internal"
    batch_id: str | None = None

    def __init__(self, message: str = "", *, reason: str = "", cause: str = "", advice: Advice | None = None) -> None:
        super().__init__(message)
        self.reason = reason or self.reason
        self.cause = cause or message
        self.advice = advice


class InvalidInput(Error, ValueError):
    """The request is wrong, and changed nothing.

    Attributes:
        column: The column at fault, if one is.
        first_row: The first bad row, from 0, if particular rows are at fault.
        rows: The number of bad rows.
        context: Which of a call's sets of rows is at fault, in words, such as "candidate 'forest'".
        candidate: The name of the candidate at fault.
    """

    status = "INVALID_ARGUMENT"
    reason = "invalid_input"
    context: str | None = None
    candidate: str | None = None

    def __init__(
        self,
        message: str,
        column: str | None = None,
        first_row: int | None = None,
        rows: int | None = None,
        *,
        reason: str = "",
        cause: str = "",
        advice: Advice | None = None,
    ) -> None:
        super().__init__(message, reason=reason, cause=cause, advice=advice)
        self.column, self.first_row, self.rows = column, first_row, rows


class NotFound(Error):
    """There is no such model, slice column or version."""

    status = "NOT_FOUND"
    reason = "not_found"


class Conflict(Error):
    """A model, version or batch id is in use with other content."""

    status = "ALREADY_EXISTS"
    reason = "conflict"


class LimitExceeded(Error):
    """The request is past a stated limit, and would fail again."""

    status = "RESOURCE_EXHAUSTED"
    reason = "limit_exceeded"


class Unavailable(Error):
    """The server or its store is away or busy. The call may have taken effect, and is safe to repeat."""

    status = "UNAVAILABLE"
    reason = "unavailable"


class DeadlineExceeded(Error):
    """No answer came in time. The call may have taken effect, and is safe to repeat."""

    status = "DEADLINE_EXCEEDED"
    reason = "deadline_exceeded"


class Unauthenticated(Error):
    """The server wants a valid token."""

    status = "UNAUTHENTICATED"
    reason = "unauthenticated"


class PermissionDenied(Error):
    """The token does not allow this call."""

    status = "PERMISSION_DENIED"
    reason = "permission_denied"


def advice_from(message: "error_pb2.Advice") -> Advice | None:
    return Advice(message.code, message.text) if message.code else None


def error_from(kind: type[Error], message: str, detail: "error_pb2.ErrorDetail") -> Error:
    """Builds the error that the service described, whether it runs in this process or in a server."""
    error = kind(message, reason=detail.reason, cause=detail.cause, advice=advice_from(detail.advice))
    if isinstance(error, InvalidInput):
        error.column = detail.column or None
        error.context = detail.context or None
        error.candidate = detail.candidate or None
        if detail.rows:
            error.first_row, error.rows = detail.first_row, detail.rows
    return error
