"""Errors about files."""

import re

# The client and the service name Python's arguments.
_AS_OPTIONS = {
    "Binary(positive=..., negative=...)": "--positive and --negative",
    "Binary(negative=...)": "--negative",
    "Multiclass(classes=[...])": "give --classes",
    "Multilabel(classes=[...])": "give --classes",
    'set score_type to "logit" or "raw"': "give --score-type logit or raw",
    "send probabilities as scores": "give probabilities with --score",
    "send only the positive class's, such as probabilities[:, 1]": "give --score once, for the positive class",
    "the batch has neither scores nor predictions": "give --score or --prediction",
    "the batch has no labels": "give --label",
    "the batch has no predictions": "this task needs --prediction",
    "the batch has no scores": "this task needs --score",
    "the batch has no groups": "this task needs --group",
    'default_label and default_after go together, as in default_label=0, default_after="30d".': (
        "--default-label and --default-after go together"
    ),
    "times are seconds since 1970 UTC, not milliseconds or a date's digits": (
        "for a date's digits give --time-format, and for a count that is not in seconds --time-unit"
    ),
    "give the task missing_is_wrong=True": "give the task --missing-is-wrong",
    "allow_cleartext_token=True": "--allow-cleartext-token",
    "tls=True": "--tls",
    "token=": "--token",
}
_UNUSED_COLUMN = re.compile(r"^(\w+)s: not used here;")


class FileError(Exception):
    """A file cannot be read or recorded. The message names the cause and, where there is one, the option to give."""


def reworded(message: str) -> str:
    for argument, option in _AS_OPTIONS.items():
        message = message.replace(argument, option)
    return _UNUSED_COLUMN.sub(r"--\1 is not used here;", message)
