"""How numbers, intervals and times are written in every medium."""

from datetime import datetime

UNDEFINED = "undefined"


def number(value: float | None) -> str:
    """Writes four decimal places, or another form if the value is very large or very small."""
    if value is None:
        return UNDEFINED
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3e}"
    if value and abs(value) < 1e-3:
        return f"{value:.6f}"
    return f"{value:.4f}" if abs(value) < 1000 else f"{value:,.1f}"


def amount(value: float | None) -> str:
    """Writes a weight or a cost, with no decimal places if it is a whole number."""
    return f"{value:,.0f}" if value is not None and value.is_integer() and abs(value) < 1e15 else number(value)


def p_value(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return "<0.0001" if value < 1e-4 else f"{value:.2g}"


def counted(count: int, noun: str) -> str:
    """Writes "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None else f"{number(low)} to {number(high)}"


def interval_heading(confidence: float) -> str:
    return f"{100 * confidence:g}% interval"


def minute(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "-"


def period(start: datetime, end: datetime) -> str:
    return f"{minute(start)} to {minute(end)} UTC"
