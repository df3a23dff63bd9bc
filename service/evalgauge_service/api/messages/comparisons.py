"""Writes a comparison of candidates, or of a model's versions, into its message."""

import math

from evalgauge.v1 import analysis_pb2

from ...core.analyses.comparison import Comparison
from .reports import fill_metric, fill_report


def fill_comparison(message: analysis_pb2.Comparison, comparison: Comparison, allow_tables: bool) -> None:
    message.metric, message.verdict = comparison.metric, comparison.verdict
    message.leader, message.winner = comparison.leader, comparison.winner
    message.higher_is_better = comparison.sign > 0
    for name, report in comparison.reports.items():
        fill_report(message.candidates.add(name=name).report, report, allow_tables)
    for metric, a, b, estimate, p_value, test, better in comparison.differences:
        pair = message.differences.add(metric=metric, a=a, b=b, p_value=none_if_nan(p_value), test=test, better=better)
        fill_metric(pair.difference, estimate)


def none_if_nan(number: float) -> float | None:
    return None if math.isnan(number) else number
