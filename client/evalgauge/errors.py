"""What a call can raise. Each error stands for one gRPC status code."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import grpc

INVALID_ROWS_KEY = "evalgauge-invalid-rows-bin"
"""The trailing metadata that carries a serialised `InvalidRows` message."""


class _Status:
    """A `grpc.StatusCode` that is looked up when it is read, since a local client has no need to load gRPC."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> "grpc.StatusCode":
        import grpc

        return grpc.StatusCode[self._name]


class Error(Exception):
    """The base of every error of evalgauge. Raised as it is, it means a fault in the server."""

    code = _Status("INTERNAL")
    batch_id: str | None = None
    """Set when `record` fails. Sending the same rows under this id counts them once."""


class InvalidInput(Error, ValueError):
    """The request is wrong, and changed nothing. For bad values: their column, first row (from 0) and number."""

    code = _Status("INVALID_ARGUMENT")

    def __init__(
        self, message: str, column: str | None = None, first_row: int | None = None, rows: int | None = None
    ) -> None:
        super().__init__(message)
        self.column = column
        self.first_row = first_row
        self.rows = rows


class NotFound(Error):
    """There is no such model, slice column or version."""

    code = _Status("NOT_FOUND")


class Conflict(Error):
    """A model, version or batch id is in use with other content."""

    code = _Status("ALREADY_EXISTS")


class LimitExceeded(Error):
    """The request is past a stated limit, and would fail again."""

    code = _Status("RESOURCE_EXHAUSTED")


class Unavailable(Error):
    """The server or its store is away or busy. The call may have taken effect, and is safe to repeat."""

    code = _Status("UNAVAILABLE")


class DeadlineExceeded(Error):
    """No answer came in time. The call may have taken effect, and is safe to repeat."""

    code = _Status("DEADLINE_EXCEEDED")


class Unauthenticated(Error):
    """The server wants a valid token."""

    code = _Status("UNAUTHENTICATED")


class PermissionDenied(Error):
    """The token does not allow this call."""

    code = _Status("PERMISSION_DENIED")
