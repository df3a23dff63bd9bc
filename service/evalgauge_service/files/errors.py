"""Errors about files, and the client's errors worded for the command line, from their codes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evalgauge.columns import COLUMNS

from ..core.errors import Advice, Fault

if TYPE_CHECKING:
    from evalgauge.errors import Error

# The service's own text for these codes names Python's arguments. Its text for the others suits any interface.
_ADVICE = {
    "list_classes": "give --classes",
    "name_binary_classes": "name yours with --positive and --negative",
    "name_binary_classes_or_send_scores": (
        "name yours with --positive and --negative, and give probabilities with --score"
    ),
    "name_negative_class": "give --negative",
    "send_positive_score": "give --score once, for the positive class",
    "send_scores": "give probabilities with --score",
    "send_seconds": "for a date's digits give --time-format, and for a count that is not in seconds --time-unit",
    "send_token": 'use --token or EVALGAUGE_TOKEN, or send "authorization: Bearer TOKEN"',
    "set_missing_is_wrong": "to count such rows as wrong, give the task --missing-is-wrong",
    "set_score_type": "for other scores give --score-type logit or raw",
    "use_tls": "add --tls or, if the network is trusted, --allow-cleartext-token.",
}
# By reason, the causes that name Python's arguments.
_CAUSES = {
    "incomplete_default_label": "--default-label and --default-after go together",
    "missing_outputs": "give --score or --prediction",
}


class FileError(Exception):
    """A file cannot be read or recorded. The message names the cause and, where there is one, the way out."""


def explain(error: "Error") -> str:
    """The error's message, with options in place of Python's arguments."""
    fault = fault_of(error)
    worded = with_options(fault)
    return str(error) if worded == fault else worded.message


def fault_of(error: "Error") -> Fault:
    location = {name: getattr(error, name, None) for name in ("column", "first_row", "rows", "context", "candidate")}
    return Fault(error.reason, error.cause, Advice(*error.advice) if error.advice else None, **location)


def with_options(fault: Fault) -> Fault:
    """The same fault, with its cause and advice in terms of the command line's options."""
    if fault.advice and fault.advice.code in _ADVICE:
        fault = replace(fault, advice=Advice(fault.advice.code, _ADVICE[fault.advice.code]))
    column = COLUMNS.get(fault.column or "")
    if column and fault.reason == "missing_column":
        request = "give" if column.role == "label" else "this task needs"
        return replace(fault, cause=f"{request} {column.option}")
    if column and fault.reason == "unused_column":
        return replace(fault, column=None, cause=f"{column.option} is {fault.cause}")
    return replace(fault, cause=_CAUSES.get(fault.reason, fault.cause))
