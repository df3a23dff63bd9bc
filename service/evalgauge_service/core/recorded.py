"""What the monitor passes to a report beside the summary: how labels are keeping up, and the drift references."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .summary.summary import Summary


class Labelling(NamedTuple):
    """How well labels are keeping up with predictions. NaN stands for unknown."""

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


@dataclass(frozen=True, eq=False)
class Reference:
    """The rows that drift is measured from. Versions that share a reference share this object."""

    labelled: Summary  # It is empty if the reference has no labels.
    outputs: Summary


class VersionRows(NamedTuple):
    """One version's rows in a range, beside its reference. Either summary may be empty."""

    labelled: Summary  # from `Task.summarise_recorded`
    outputs: Summary  # of all its predictions, labelled or not
    reference: Reference


class Recorded(NamedTuple):
    """The extra input of a report on recorded rows. `Evaluate` has none."""

    labelling: Labelling
    # The versions that have rows in the range. It is empty unless they all have a reference.
    versions: Sequence[VersionRows] = ()


def by_reference(versions: Iterable[VersionRows]) -> dict[Reference, list[VersionRows]]:
    grouped: dict[Reference, list[VersionRows]] = {}
    for version in versions:
        grouped.setdefault(version.reference, []).append(version)
    return grouped
