"""Turns the exceptions of the core and the store into the errors that callers see, and those into messages."""

from dataclasses import asdict
from typing import Any

from evalgauge import errors
from evalgauge.v1 import batch_pb2, error_pb2

from ..core import errors as refusals
from ..core.cancellation import Abandoned
from ..core.errors import Advice, Fault
from ..store import ModelGone, StoreError, StoreUnavailable, Superseded

_PUBLIC_CLASSES: dict[type[Exception], type[errors.Error]] = {
    refusals.InvalidInput: errors.InvalidInput,
    refusals.NotFound: errors.NotFound,
    refusals.Conflict: errors.Conflict,
    refusals.LimitExceeded: errors.LimitExceeded,
}
_LOCATION = ("column", "first_row", "rows", "context", "candidate")


class Cancelled(errors.Error):
    """The call's caller has left, or was cut off. A transport raises this from the call's body."""

    status = "CANCELLED"
    reason = "cancelled"


def public_error(error: Exception) -> Exception:
    """Returns the error as callers see it. An unexpected one is returned as it is."""
    match error:
        case refusals.Refusal():
            return error_of(_PUBLIC_CLASSES[type(error)], error.fault)
        case Abandoned():
            return Cancelled("the caller left, or its deadline passed, before the work was done")
        case ModelGone():
            return errors.NotFound("the model was deleted", reason="model_not_found")
        case Superseded():
            return errors.Unavailable("another replica changed the model's rows during the call; try again")
        case StoreUnavailable():
            return errors.Unavailable(str(error), reason="store_unavailable")
        case StoreError():
            return errors.Error(str(error), reason="store_failed")
    return error


def error_of(kind: type[errors.Error], fault: Fault) -> errors.Error:
    fields: dict[str, Any] = asdict(fault) | {"advice": _advice_message(fault.advice)}
    return errors.error_from(kind, fault.message, error_pb2.ErrorDetail(**fields))


def error_detail(error: errors.Error) -> error_pb2.ErrorDetail:
    cause = error.cause.encode(errors="replace").decode()  # a path in it may not be valid UTF-8
    location = {name: getattr(error, name) for name in _LOCATION} if isinstance(error, errors.InvalidInput) else {}
    return error_pb2.ErrorDetail(reason=error.reason, cause=cause, advice=_advice_message(error.advice), **location)


def invalid_rows_message(fault: Fault) -> batch_pb2.InvalidRows:
    return batch_pb2.InvalidRows(
        column=fault.column or "",
        first_row=fault.first_row or 0,
        rows=fault.rows or 0,
        message=fault.message,
        reason=fault.reason,
        cause=fault.cause,
        advice=_advice_message(fault.advice),
    )


def _advice_message(advice: Advice | errors.Advice | None) -> error_pb2.Advice | None:
    return None if advice is None else error_pb2.Advice(code=advice.code, text=advice.text)
