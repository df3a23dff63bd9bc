"""How numbers, intervals and periods are written."""

from datetime import datetime


def period(start: datetime, end: datetime) -> str:
    return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def interval_heading(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low)} to {number(high)}"


def number(value: float | None) -> str:
    if value is None:
        return "undefined"
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3e}"
    if value and abs(value) < 1e-3:
        return f"{value:.6f}"
    return f"{value:.4f}" if abs(value) < 1000 else f"{value:,.1f}"


def amount(value: float | None) -> str:
    return f"{value:,.0f}" if value is not None and value.is_integer() and abs(value) < 1e15 else number(value)


def p_value(value: float | None) -> str:
    return "undefined" if value is None else "<0.0001" if value < 1e-4 else f"{value:.2g}"
