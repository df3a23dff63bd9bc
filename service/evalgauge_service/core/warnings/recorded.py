"""Warnings that only recorded rows can raise: about label coverage, drift and estimated quality."""

from ..drift.measures import Drift, DriftType
from ..errors import count_of
from ..estimation.quality import Expectation
from ..metrics.context import MetricContext
from ..metrics.registry import ONE_CLASS_PER_ROW, measure
from ..numeric.intervals import Estimate, Undefined
from ..summary.keys import SCORED_ROWS
from .registry import Finding, ReportContext, report_warning

# Windows are checked again and again, so chance gets far less room than in a report's intervals.
_SURE = 0.9999
_FAIRLY_SURE = 0.999
_SHIFT, _LARGE_SHIFT = 0.1, 0.25
_LARGE_GAP = 0.03
_ENOUGH_ROWS = 30
_LOW_COVERAGE = 0.5

_WHEN_DRIFTED = (
    f"is at least {_SHIFT} (info) or {_LARGE_SHIFT} (warning), and at least half of that is beyond chance; or the "
    "share of {}, or of a tail, has clearly changed severalfold (warning)."
)


@report_warning(
    "LOW_LABEL_COVERAGE", None, f"Under {_LOW_COVERAGE:.0%} of the predictions have a label.", needs_rows=False
)
def low_label_coverage(context: ReportContext) -> Finding | None:
    if context.recorded is None or not context.recorded.labelling.coverage < _LOW_COVERAGE:
        return None
    coverage = context.recorded.labelling.coverage
    message = (
        f"Only {coverage:.1%} of the predictions have a label, and the metrics cover those alone. Check that labels "
        "are sent, with the predictions' ids. If no label means a known outcome, register a default label."
    )
    return Finding("warning", message, {"coverage": coverage})


@report_warning("PREDICTION_DRIFT", None, "prediction_psi " + _WHEN_DRIFTED.format("a decision"), needs_rows=False)
def prediction_drift(context: ReportContext) -> Finding | None:
    advice = "Check the model's inputs for a fault or a new population; if the change is wanted, set a new reference."
    return _drifted(context.drift, "prediction", advice)


@report_warning("LABEL_DRIFT", None, "label_psi " + _WHEN_DRIFTED.format("a class"))
def label_drift(context: ReportContext) -> Finding | None:
    advice = (
        "Check that labels of every kind are arriving; if the change is real, review any threshold, and set a new "
        "reference."
    )
    return _drifted(context.drift, "label", advice)


@report_warning(
    "ESTIMATE_DIVERGES",
    ONE_CLASS_PER_ROW,
    f"On the labelled rows, accuracy, f1 or roc_auc is at least {_LARGE_GAP} from its estimate for those rows, and "
    "further than chance allows.",
)
def estimate_diverges(context: ReportContext) -> Finding | None:
    all_scored = context.summary.count(SCORED_ROWS) == context.rows
    if context.recorded is None or not all_scored or context.effective_rows < _ENOUGH_ROWS:
        return None
    task = context.task
    versions = [each._replace(outputs=task.outputs_of(each.labelled)) for each in context.recorded.versions]
    try:
        expectation = Expectation(task, versions)
    except Undefined:
        return None
    references = [MetricContext(task, reference.labelled) for reference in expectation.references]
    # Calibration on a handful of rows of the second class is too rough to hold labels against.
    if any((each.counts.effective_support >= _ENOUGH_ROWS).sum() < 2 for each in references):
        return None
    # With few rows of a class, f1 and roc_auc are measured with errors that their intervals do not show.
    enough = all(map(_enough_of_each_class, [context, *references]))
    names = ["accuracy", "f1", "roc_auc"] if enough else ["accuracy"]
    strict = MetricContext(task, context.summary, _SURE)
    gaps = []
    for name, estimated in expectation.measure(names, _SURE).items():
        measured = measure(context, name)
        gap = abs(measured.value - estimated.value) - measured.error_bound
        is_large = gap >= _LARGE_GAP and _excludes(estimated, measured.value)
        if is_large and _excludes(measure(strict, name), estimated.value):
            gaps.append((gap, name, measured.value, estimated.value))
    if not gaps:
        return None
    _, name, value, estimate = max(gaps)
    message = (
        f"On {count_of(context.rows, 'labelled row')} {name} is {value:.3f}, where the scores implied {estimate:.3f}. "
        "Scores no longer mean what they did on the reference, or only some kinds of row get labels. Do not rely on "
        "the estimates; look for the cause, then retrain or set a new reference."
    )
    return Finding("warning", message, {name: value, f"estimated_{name}": estimate})


def _excludes(estimate: Estimate, value: float) -> bool:
    return bool(value < estimate.low or value > estimate.high)


def _enough_of_each_class(context: MetricContext) -> bool:
    counts = context.counts
    return bool((counts.effective_support[counts.support + counts.predicted > 0] >= _ENOUGH_ROWS).all())


def _drifted(drift: Drift | None, drift_type: DriftType, advice: str) -> Finding | None:
    if drift is None:
        return None
    shifted = _shifted(drift, drift_type, advice)
    if shifted and shifted.severity == "warning":
        return shifted
    return _rare_share_changed(drift, drift_type, advice) or shifted


def _shifted(drift: Drift, drift_type: DriftType, advice: str) -> Finding | None:
    moved = drift.by_view(drift_type, "psi", _FAIRLY_SURE)
    levels = [(min(psi.value, 2 * psi.low), view, psi.value) for view, psi in moved.items()]
    level, view, value = max(levels, default=(0, "", 0))
    if level < _SHIFT:
        return None
    message = f"The {view} have moved from the reference, by a PSI of {value:.3g}. {advice}"
    return Finding("warning" if level >= _LARGE_SHIFT else "info", message, {f"{drift_type}_psi": value})


def _rare_share_changed(drift: Drift, drift_type: DriftType, advice: str) -> Finding | None:
    if (change := drift.largest_rare_change(drift_type, _SURE)) is None:
        return None
    view, subset, share, usual = change
    message = f"Among the {view}, {subset.title} are {share:.2%}, and in the reference they were {usual:.2%}. {advice}"
    classes = [] if subset.class_name is None else [subset.class_name]
    return Finding("warning", message, {"share": share, "reference_share": usual}, classes)
