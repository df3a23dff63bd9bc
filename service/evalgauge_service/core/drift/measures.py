"""Computes a report's drift measures: PSI, Jensen-Shannon and Kolmogorov-Smirnov, for predictions and labels.

Each is measured on every view (see `tasks/drift_views.py`). The report gives the largest value, so that steady views
cannot dilute it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..numeric.intervals import Estimate
from ..recorded import VersionRows, by_reference
from ..summary.keys import ROWS
from ..summary.summary import merge
from ..tasks import Task
from ..tasks.drift_views import Classes, DriftView, DriftViews, Flags, Numbers, Scores, TwoClasses
from . import rare_shares
from .distances import Pair, jensen_shannon, kolmogorov_smirnov, pair_classes, pair_flags, pair_values, psi
from .rounding import without_rounding

DriftType: TypeAlias = Literal["prediction", "label"]
_DRIFT_TYPES: tuple[DriftType, ...] = ("prediction", "label")
_MEASURES = {
    "psi": (psi, "Population stability index of the {}s against the reference: 0.1 is a shift, 0.25 a large one."),
    "js": (jensen_shannon, "Jensen-Shannon distance of the {}s from the reference, from 0 to 1."),
    "ks": (kolmogorov_smirnov, "Kolmogorov-Smirnov distance of the {}s from the reference, from 0 to 1."),
}

# The meaning of each measure, by name.
DRIFT_MEASURES: dict[str, str] = {
    f"{drift_type}_{name}": meaning.format(drift_type)
    for drift_type in _DRIFT_TYPES
    for name, (_, meaning) in _MEASURES.items()
}


class _PairedView(NamedTuple):
    """One view of a window, beside the same view of its reference."""

    pair: Pair
    rare: rare_shares.RareShares


class Drift:
    """Some versions' rows, set beside their references. Versions that share a reference are one sample."""

    def __init__(self, task: Task, versions: Sequence[VersionRows]) -> None:
        self._has_labelled_reference = any(ROWS in version.reference.labelled for version in versions)
        # By type of drift and by title, the view of each reference.
        self._views: dict[DriftType, dict[str, list[_PairedView]]] = {drift_type: {} for drift_type in _DRIFT_TYPES}
        for reference, members in by_reference(versions).items():
            outputs = merge([version.outputs for version in members])
            self._add("prediction", task.prediction_views(outputs), task.prediction_views(reference.outputs))
            # The other entries are left out, since sketches of scores are slow to merge.
            labels = merge([version.labelled.only(ROWS, *task.label_keys) for version in members])
            if ROWS in labels and ROWS in reference.labelled:
                self._add("label", task.label_views(labels), task.label_views(reference.labelled))

    def measures(self, confidence: float) -> dict[str, Estimate]:
        return {
            f"{drift_type}_{name}": self._largest(drift_type, name, confidence)
            for drift_type in _DRIFT_TYPES
            for name in _MEASURES
        }

    def by_view(self, drift_type: DriftType, name: str, confidence: float) -> dict[str, Estimate]:
        """Returns one measure of each view that has it. The intervals have Bonferroni's correction."""
        pairs = {title: [view.pair for view in views] for title, views in self._views[drift_type].items()}
        if name == "ks":
            pairs = {title: each for title, each in pairs.items() if not any(math.isnan(it.largest_gap) for it in each)}
        corrected = 1 - (1 - confidence) / max(len(pairs), 1)
        return {title: _MEASURES[name][0](each, corrected) for title, each in pairs.items()}

    def largest_rare_change(self, drift_type: DriftType, confidence: float) -> rare_shares.Change | None:
        by_view = {
            title: [(pair.weight, rare) for pair, rare in views] for title, views in self._views[drift_type].items()
        }
        return rare_shares.largest_change(by_view, confidence)

    def _add(self, drift_type: DriftType, window: DriftViews, reference: DriftViews) -> None:
        for title, view in _pair_up(window, reference):
            self._views[drift_type].setdefault(title, []).append(view)

    def _largest(self, drift_type: DriftType, name: str, confidence: float) -> Estimate:
        if estimates := self.by_view(drift_type, name, confidence).values():
            value, _, low, high, error_bound = np.max([each.numbers() for each in estimates], axis=0).tolist()
            return Estimate(value, math.nan, low, high, error_bound)
        if self._views[drift_type]:
            reason = "classes have no order"
        elif drift_type == "prediction":
            reason = "there are no predictions to compare"
        else:
            reason = "there are no labels yet" if self._has_labelled_reference else "the reference has no labels"
        return Estimate(math.nan, reason=reason)


def _pair_up(window: DriftViews, reference: DriftViews) -> Iterator[tuple[str, _PairedView]]:
    """For each title, pairs the first type of view that both sides have."""
    unpaired: dict[str, list[DriftView]] = {}
    for title, view in reference:
        unpaired.setdefault(title, []).append(view)
    for title, view in window:
        if paired := next(filter(None, (_paired(view, other) for other in unpaired.get(title, ()))), None):
            del unpaired[title]
            yield title, paired


def _paired(window: DriftView, reference: DriftView) -> _PairedView | None:
    match window, reference:
        case Numbers() as now, Numbers() as usual:
            sketches, independence = without_rounding(now.values, usual.values), (now.independence, usual.independence)
            rare = rare_shares.of_numbers(*sketches, independence) if now.watches_tails else rare_shares.NONE
            return _PairedView(pair_values(*sketches, independence), rare)
        case Scores(scores), Scores(usual_scores, flagged_share):
            sketches = without_rounding(scores, usual_scores)
            return _PairedView(pair_values(*sketches), rare_shares.of_scores(*sketches, flagged_share))
        case Classes(totals), Classes(usual_totals):
            classes = list(dict.fromkeys([*usual_totals.classes, *totals.classes]))
            pair = pair_classes(totals, usual_totals, classes)
            return _PairedView(pair, rare_shares.of_classes(pair, classes))
        case TwoClasses(sums, names), TwoClasses(usual_sums):
            pair = pair_flags(sums, usual_sums)
            return _PairedView(pair, rare_shares.of_classes(pair, names))
        case Flags(sums, name), Flags(usual_sums):
            pair = pair_flags(sums, usual_sums)
            return _PairedView(pair, rare_shares.of_flags(pair, name))
    return None
