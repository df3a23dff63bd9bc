"""What is known of a running model besides its labelled rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .summary.summary import Summary


class Labelling(NamedTuple):
    """How labels are keeping up with predictions. NaN is unknown."""

    predictions: int = 0
    coverage: float = math.nan
    delay_median_seconds: float = math.nan
    delay_p90_seconds: float = math.nan
    defaulted_rows: int = 0
    waiting_predictions: int = 0
    unmatched_labels: int = 0
    expired_predictions: int = 0
    expired_labels: int = 0
    skipped_rows: int = 0


class Compared(NamedTuple):
    """One version's rows in a range, beside its reference."""

    labelled: Summary  # from `summarise_recorded`; may be empty
    outputs: Summary  # of all its predictions, labelled or not; may be empty
    reference_labelled: Summary  # empty if the reference has no labels
    reference_outputs: Summary


class Running(NamedTuple):
    labelling: Labelling
    # For each version with rows in the range. Empty unless they all have a reference.
    compared: Sequence[Compared] = ()
