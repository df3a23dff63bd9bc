"""Decodes the cells of a time column as seconds since 1970. A cell that is not a time becomes null."""

import re

import polars as pl

from evalgauge.data.times import seconds_of

from ..errors import FileError
from ..spec import TIME_UNITS, Notation
from .cells import trimmed

# The counts that can be only one unit. A number between these ranges is a date's digits, such as 202401311030.
_EVIDENT_COUNTS = {"ms": (1e12, 1e13), "us": (1e15, 1e16), "ns": (1e18, 1e19)}
# A smaller number is a date such as 20240131, a year or a spreadsheet's count of days, and not a time before 1973.
_FEWEST_SECONDS = 1e8
_UTC_NAMES = ("UTC", "GMT", "Z")
_UTC_AT_END = f" ?(?:{'|'.join(_UTC_NAMES)})$"
_ZONE_NAME = re.compile(r":\d\d(?:\.\d+)?(?: ?[AP]M)? (?![AP]M\b|UTC\b|GMT\b)([A-Z]{2,5}|[A-Z][a-z]+/\w+)\b")
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# The year comes first or the month is a word, so day and month cannot be confused.
_DATES = {
    r"^\d{4}/": "%Y/%m/%d",
    r"^\d{4}\.": "%Y.%m.%d",
    r"^\d{4}-": "%Y-%m-%d",
    r"^\d\d? [[:alpha:]]+ \d{4}\b": "%d %B %Y",
    r"^\d\d?-[[:alpha:]]+-\d{4}\b": "%d-%B-%Y",
    r"^[[:alpha:]]+ \d\d? \d{4}\b": "%B %d %Y",
}
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f %#z", " %H:%M %#z")


def times_in(cells: pl.Series, notation: Notation) -> pl.Series:
    text = trimmed(cells.cast(pl.String))
    if notation.time_format:
        return _by_pattern(text, notation.time_format)
    counts = text.cast(pl.Float64, strict=False)
    if notation.time_unit:
        seconds = counts / TIME_UNITS[notation.time_unit]
    else:
        seconds = counts.set(counts < _FEWEST_SECONDS, None)
        for unit, (least, most) in _EVIDENT_COUNTS.items():
            seconds = (counts / TIME_UNITS[unit]).zip_with(counts.is_between(least, most).fill_null(False), seconds)
    dates = text.filter(seconds.is_null()).drop_nulls().unique()
    return seconds.fill_null(text.replace_strict(dates, _unambiguous(dates), default=None, return_dtype=pl.Float64))


def why_no_time(text: str, notation: Notation) -> str:
    """Says why a cell could not be decoded, in words that follow the cell's text."""
    if (zone := _ZONE_NAME.search(text)) and zone[1] not in (notation.time_format or ""):
        return (
            f"names its zone, {zone[1]}, and such names can stand for several offsets; "
            "export the times in UTC, or with an offset such as -0800 (%z in --time-format)"
        )
    if notation.time_format:
        return f"does not fit --time-format {notation.time_format!r}"
    return (
        "is not an unambiguous date or a count since 1970; "
        "give --time-format, such as '%d/%m/%Y %H:%M', or --time-unit for a count"
    )


def _by_pattern(text: pl.Series, pattern: str) -> pl.Series:
    # Python's %f is a fraction of a second. Polars would read its digits as a count of nanoseconds.
    if ",%f" in pattern:
        text, pattern = text.str.replace_all(",", ".", literal=True), pattern.replace(",", ".")
    patterns = [pattern.replace(".%f", "%.f")]
    # Polars skips whatever stands at %Z, and so would take PST for UTC.
    if "%Z" in pattern and not re.search("%[:#]*z", pattern):
        patterns = [patterns[0].replace("%Z", name) for name in _UTC_NAMES]
    try:
        return pl.select(pl.coalesce(_parsed(text, each) for each in patterns)).to_series()
    except pl.exceptions.PolarsError as error:
        raise FileError(f"--time-format: {str(error).splitlines()[0]}") from None


def _unambiguous(dates: pl.Series) -> pl.Series:
    """Parses ISO 8601, and then the other spellings that can be read only one way."""
    dates = dates.str.replace(_UTC_AT_END, "")
    seconds = pl.Series([_iso_seconds(date) for date in dates], dtype=pl.Float64)
    if not seconds.has_nulls():
        return seconds
    dates = dates.str.replace(_WEEKDAY, "").str.replace_all(r",?\s+", " ")
    for shape, date_pattern in _DATES.items():
        for clock_pattern in _CLOCKS:
            unread = (seconds.is_null() & dates.str.contains(shape)).arg_true()
            if unread.is_empty():
                break
            seconds.scatter(unread, _parsed(dates.gather(unread), date_pattern + clock_pattern))
    return seconds


def _parsed(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.to_datetime(pattern, strict=False, time_unit="us").dt.epoch("us") / 1e6


def _iso_seconds(date: str) -> float | None:
    try:
        return seconds_of(date)
    except ValueError:
        return None
