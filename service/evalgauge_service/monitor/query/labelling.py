"""How the labels of some chosen rows are keeping up with their predictions."""

import math

from ...core.recorded import Labelling
from ...core.summary.summary import ASIDE, LABEL_DELAY, Summary, counter
from ..chunks import kinds
from ..chunks.buckets import EVER, MINUTE, ceiling, floor, width_at
from .plan import Chosen
from .selection import Selection, Span, choose
from .snapshot import Snapshot


def labelling_of(
    view: Snapshot, selection: Selection, chosen: Chosen, summary: Summary, expected_delay: float
) -> Labelling:
    """`expected_delay` is NaN to go by the rows' own delays."""
    delays = summary.get(ASIDE, {}).get(LABEL_DELAY)
    median, p90 = (math.nan, math.nan) if delays is None else map(float, delays.quantile([0.5, 0.9]))
    coverage = _coverage(view, selection, chosen, expected_delay if expected_delay >= 0 else p90)
    defaulted, skipped = (int(counter(summary, name)) for name in ("defaulted_rows", "invalid_rows"))
    return Labelling(chosen.predicted_rows, coverage, median, p90, defaulted, *view.backlog(selection.version), skipped)


def _coverage(view: Snapshot, selection: Selection, chosen: Chosen, delay: float) -> float:
    if view.model.settings.default_label:
        return math.nan
    due = chosen
    if selection.clock == "completion" and (delay >= 0 or any(own.has_halves for own in chosen.versions.values())):
        span = _moved_back(chosen.span, delay, view.now) if delay >= 1 else chosen.span
        labelled, predicted = (
            choose(view.listed("", span), span, selection.version, wanted)[0]
            for wanted in (kinds.LABELLED["prediction"], kinds.PREDICTED)
        )
        due = Chosen.of(labelled, predicted, span)
    return min(due.labelled_rows / due.predicted_rows, 1) if due.predicted_rows else math.nan


def _moved_back(span: Span, delay: float, now: float) -> Span:
    """The predictions whose labels were due in the span. Of a wide bucket, only a whole one is due."""
    end = min(span.end, now) - delay
    width = width_at(end, now)
    end = ceiling(end, width) if width == MINUTE else floor(end, width)
    length = min(span.end, ceiling(now, MINUTE)) - span.start
    return Span(-EVER if span.start == -EVER else end - length, end)
