"""Reads moments and durations. A moment with no time zone is in UTC, whichever library it comes from."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from numpy.typing import NDArray

from evalgauge.columns import Column
from evalgauge.data._libraries import from_anything, is_instance
from evalgauge.data.names import NUMBER_TYPES, missing_types

Moment: TypeAlias = datetime | date | np.datetime64 | float | str
"""A datetime, seconds since 1970 or ISO 8601 text."""
Span: TypeAlias = timedelta | np.timedelta64 | float | str
"""A timedelta, seconds, or text such as "5m", "1h30m" or "7d"."""

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN_PART = r"(\d+(?:\.\d+)?) ?([smhdw]) ?"
_YEAR_1971 = 31_536_000
_YEAR_10000 = 253_402_300_800
_EXPECTED = "expected seconds since 1970, a datetime or ISO 8601 text"
# Python takes any character after a date for the "T", even a digit, and would read the hour from the wrong place.
_RUN_ON_DATE = re.compile(r"\d{8}[\d.]")


def times_column(data: Any, rows: int) -> Column:
    """Returns seconds since 1970, from one moment per row or one for all."""
    if is_instance(data, "pyarrow", "Scalar"):
        data = data.as_py()
    if isinstance(data, (*NUMBER_TYPES, date, np.datetime64, str)) or getattr(data, "ndim", None) == 0:
        return Column(np.full(rows, seconds_of(data)))
    if isinstance(data, list | tuple) and data and isinstance(data[0], date):
        return Column(np.fromiter(map(seconds_of, data), np.float64, len(data)))
    column = from_anything(data)
    if column.dictionary is not None:
        return Column(np.array([*map(seconds_of, column.dictionary), np.nan])[column.values])
    return Column(_since_1970(column.values)) if column.values.dtype.kind == "M" else column


def timestamp(moment: Moment) -> Timestamp:
    seconds = seconds_of(moment)
    if seconds != seconds:
        raise ValueError("expected a time, got a missing value")
    # A Timestamp no longer shows that it was a bare number, so the service cannot check this.
    if isinstance(moment, NUMBER_TYPES) and 0 < seconds < _YEAR_1971:
        raise ValueError(f"{seconds:.15g} looks like a date's digits, a year or a count of days; {_EXPECTED}")
    if isinstance(moment, NUMBER_TYPES) and seconds >= _YEAR_10000:
        raise ValueError(f"{seconds:.15g} looks like milliseconds, a finer unit or a date's digits; {_EXPECTED}")
    message = Timestamp()
    message.FromDatetime(datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds))
    return message


def duration(span: Span) -> Duration:
    if isinstance(span, str):
        if not re.fullmatch(f"(?:{_SPAN_PART})+", span):
            raise ValueError(f'expected a duration such as "5m", "1h" or "7d", got {span[:40]!r}')
        span = sum(float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(_SPAN_PART, span))
    elif isinstance(span, np.timedelta64):
        span = float(span / np.timedelta64(1, "s"))
    message = Duration()
    message.FromTimedelta(span if isinstance(span, timedelta) else timedelta(seconds=float(span)))
    return message


def seconds_of(moment: Any) -> float:
    """Returns a `Moment` as seconds since 1970, or NaN if it is missing."""
    if type(moment) is not datetime and type(moment) in missing_types():
        return np.nan
    if isinstance(moment, str):
        moment = _from_iso(moment)
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if isinstance(moment, date):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC).timestamp()
    if getattr(moment, "dtype", None) is not None and np.asarray(moment).dtype.kind == "M":
        return float(_since_1970(np.asarray(moment)))
    return float(moment)


def _from_iso(text: str) -> datetime:
    with suppress(ValueError):
        if not _RUN_ON_DATE.match(text):
            return datetime.fromisoformat(text)
    raise ValueError(f"{_EXPECTED}, got {text[:40]!r}")


def _since_1970(moments: NDArray[Any]) -> NDArray[Any]:
    # Whole microseconds fit a float64, so no moment is rounded up into the next bucket.
    seconds: NDArray[Any] = (moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return seconds
