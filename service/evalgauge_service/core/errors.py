"""Why a call is refused, as a code and fields from which the message is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

UNCODED = "uncoded"
"""The reason of a fault in a receipt that version 0.1.0 stored. Its cause is its whole message."""


class Advice(NamedTuple):
    """How to put a fault right. The text names Python's arguments; another interface words it by the code."""

    code: str
    text: str


@dataclass(frozen=True)
class Fault:
    """What is wrong with a request, or with some rows of its batch.

    Reasons and the codes of advice are public: docs/grpc.md lists them.
    """

    reason: str
    cause: str  # what is wrong, without any of the fields below
    advice: Advice | None = None
    column: str | None = None
    first_row: int | None = None
    rows: int | None = None  # how many rows are bad
    context: str | None = None  # which of a call's batches is at fault, such as "candidate 'forest'"
    candidate: str | None = None

    @property
    def message(self) -> str:
        """The fault as "context: column: cause; advice (row 3; 2 bad rows in all)"."""
        if self.reason == UNCODED:
            return self.cause
        # The cause of a missing column names it already.
        column = None if self.reason == "missing_column" else self.column
        text = ": ".join(filter(None, [self.context, column, self.cause]))
        if self.advice:
            text += f"; {self.advice.text}"
        if self.rows:
            text += f" (row {self.first_row}; {count_of(self.rows, 'bad row')} in all)"
        return text


class Refusal(Exception):
    """A call that cannot be served. It has changed nothing. Plain text becomes a fault with the default reason."""

    default_reason: ClassVar[str]

    def __init__(self, fault: Fault | str) -> None:
        self.fault = Fault(self.default_reason, fault) if isinstance(fault, str) else fault
        super().__init__(self.fault.message)


class InvalidInput(Refusal):
    default_reason = "invalid_input"


class NotFound(Refusal):
    default_reason = "not_found"


class Conflict(Refusal):
    default_reason = "conflict"


class LimitExceeded(Refusal):
    default_reason = "limit_exceeded"


def quote(text: str, longest: int = 40) -> str:
    """Quotes a caller's text on one short line, since gRPC drops a status that is too long."""
    shown = repr(text[:longest])
    return shown if len(text) <= longest and len(shown) <= 2 * longest else shown[: 2 * longest] + "..."


def listing(texts: Sequence[str], most: int = 8) -> str:
    """Quotes the first few texts, and counts the rest."""
    shown = ", ".join(quote(text, 24) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def count_of(count: float, noun: str) -> str:
    """Returns a count with its noun, such as "1 row" or "2 classes"."""
    if round(count) != 1:
        noun += "es" if noun.endswith("s") else "s"
    return f"{count:,.0f} {noun}"
