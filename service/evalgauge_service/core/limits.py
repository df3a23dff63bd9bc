"""The limits on a request's names, counts and numbers, and the checks that most of them share."""

from .errors import InvalidInput, LimitExceeded, quote

NAME_LENGTH = 256
CLASSES = 10_000
SCORED_CLASSES = 1_000
CUTOFFS = 10
SLICE_COLUMNS = 16
SLICE_VALUES = 1_000
CURVE_POINTS = 100_000
# These two keep a small request from taking more than a few hundred megabytes.
CURVE_POINTS_OVER_CLASSES = 1_000_000
SLICE_ENTRIES = 200_000
# Standard errors need fourth powers of values times squared weights, and those must fit a float64.
MAGNITUDE = 1e50
WEIGHT = 1e30
# A lighter row counts as absent, like one of weight 0: its square would soon be lost.
LIGHTEST_WEIGHT = 1e-100


def check_name(what: str, name: str) -> str:
    if not name:
        raise InvalidInput(f"{what} is empty")
    if len(name) > NAME_LENGTH:
        raise InvalidInput(f"{what} {quote(name)} is longer than {NAME_LENGTH} characters")
    if "\0" in name:
        raise InvalidInput(f"{what} {quote(name)} holds a NUL character")
    return name


def check_count(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise LimitExceeded(f"{count:,} {what} are over the limit of {limit:,}")
