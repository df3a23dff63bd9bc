"""Why a call is refused, and how to quote the caller's text when saying so."""

from collections.abc import Sequence
from typing import NamedTuple


class Fault(NamedTuple):
    """Rows of a batch that are bad for one reason."""

    column: str
    first_row: int
    rows: int
    message: str


class Refusal(Exception):
    """A call that cannot be served, with a message for the caller. It has changed nothing."""


class InvalidInput(Refusal):
    def __init__(self, message: str, fault: Fault | None = None) -> None:
        super().__init__(message)
        self.fault = fault


class NotFound(Refusal):
    pass


class Conflict(Refusal):
    pass


class LimitExceeded(Refusal):
    pass


def quote(text: str, longest: int = 40) -> str:
    """Short and on one line, since gRPC drops a status that is too long."""
    shown = repr(text[:longest])
    return shown if len(text) <= longest and len(shown) <= 2 * longest else shown[: 2 * longest] + "..."


def listing(texts: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(quote(text, 24) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def count_of(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}" + ("" if round(count) == 1 else "es" if noun.endswith("s") else "s")
