"""Decides which gRPC failures are tried again, for how long, and which error each becomes."""

import random
import time
from collections.abc import Sequence

import grpc

from evalgauge import errors
from evalgauge.v1 import batch_pb2, error_pb2

_DEFAULT_SECONDS = 60.0
_SLOWEST_BYTES_PER_SECOND = 1e6
_UNREACHABLE_SECONDS = 2.0
_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 1.0
# A refusal costs a busy server nearly as much as a small call, so it is asked again less often.
_BUSY_SLOWDOWN = 3

_ERRORS = {error.code: error for error in errors.Error.__subclasses__() if error.__module__ == errors.__name__}
# gRPC's own failures have no reason code: only their text tells these from others of the same status.
_BUSY = "concurrent rpc limit"
_UNREACHABLE = ("failed to connect", "all backends failing", "resolution failed", "errors resolving")


class Attempts:
    """The attempts at one call, which share one deadline and go to each address in turn."""

    def __init__(self, addresses: Sequence[str], timeout: float | None) -> None:
        self._addresses = addresses
        self._failures = 0
        self._timeout = timeout
        self._started = time.monotonic()
        self._allowed = _DEFAULT_SECONDS if timeout is None else timeout
        self._pause = _FIRST_PAUSE
        self._unreachable_since: float | None = None

    @property
    def address(self) -> str:
        """The address for the next attempt."""
        return self._addresses[self._failures % len(self._addresses)]

    def allow_for(self, size: int) -> None:
        """Extends the default deadline for an upload of so many bytes."""
        if self._timeout is None:
            self._allowed += size / _SLOWEST_BYTES_PER_SECOND

    def seconds_left(self) -> float:
        return self._started + self._allowed - time.monotonic()

    def pause_after(self, failure: grpc.RpcError) -> float:
        """Returns the seconds to wait before the next attempt. Raises the call's error if there is to be none."""
        code, details = failure.code(), failure.details() or ""
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            raise errors.DeadlineExceeded(f"No answer from {self.address} within {self._allowed:.3g} s.") from None
        reason = _detail_of(failure).reason
        grpc_text = "" if reason else details.lower()
        busy = code == grpc.StatusCode.RESOURCE_EXHAUSTED and _BUSY in grpc_text
        # The server cancels a call whose sender has stalled.
        if code not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED) and not busy:
            raise _error_from(failure) from None

        left = self.seconds_left()
        if any(sign in grpc_text for sign in _UNREACHABLE):
            reason = "unreachable"
            problem = (
                f"Cannot reach {', '.join(sorted(self._addresses))}. Is `evalgauge serve` running there, "
                f"and does TLS match at both ends? ({details})"
            )
            self._unreachable_since = self._unreachable_since or time.monotonic()
            if self._timeout is None:
                left = min(left, self._unreachable_since + _UNREACHABLE_SECONDS - time.monotonic())
        else:
            problem = f"The server at {self.address} is unavailable: {details}"
            self._unreachable_since = None
        self._failures += 1
        if self._failures % len(self._addresses) and self.seconds_left() > 2 * _FIRST_PAUSE:
            return 0
        # The last attempt needs time to fail for its real cause, and not for the deadline.
        slowdown = _BUSY_SLOWDOWN if reason == "busy" else 1
        pause = min(slowdown * self._pause * random.uniform(0.5, 1), left - 2 * _FIRST_PAUSE)
        if pause <= 0:
            raise errors.Unavailable(problem, reason=reason) from None
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return pause


def _error_from(failure: grpc.RpcError) -> errors.Error:
    code, details = failure.code(), failure.details() or ""
    if code == grpc.StatusCode.UNIMPLEMENTED:
        details += " The server may be an older evalgauge than this client, or another service."
    if code not in _ERRORS:
        return errors.Error(f"{code.name}: {details}")
    return errors.error_from(_ERRORS[code], details, _detail_of(failure))


def _detail_of(failure: grpc.RpcError) -> error_pb2.ErrorDetail:
    metadata: dict[str, bytes] = dict(failure.trailing_metadata() or ())  # type: ignore[arg-type]
    if errors.ERROR_DETAIL_KEY in metadata:
        return error_pb2.ErrorDetail.FromString(metadata[errors.ERROR_DETAIL_KEY])
    # A server of version 0.1.0 describes only bad rows.
    bad = batch_pb2.InvalidRows.FromString(metadata.get(errors.INVALID_ROWS_KEY, b""))
    return error_pb2.ErrorDetail(column=bad.column, first_row=bad.first_row, rows=bad.rows)
