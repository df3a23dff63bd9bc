"""Which of several candidates is better, and how sure that is."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, TypeAlias

from ..errors import InvalidInput, listing, quote
from ..metrics.registry import metric_named
from ..numeric.distributions import t_critical
from ..numeric.intervals import Estimate
from ..report.report import Report
from .candidates import Candidate
from .significance import Noise, Tested, paired, paired_noise, row_by_row, unpaired

Pairs: TypeAlias = Sequence[tuple[str, str]]

_FEWEST_UNPAIRED_ROWS = 10


class Difference(NamedTuple):
    metric: str
    a: str
    b: str
    estimate: Estimate
    p_value: float
    test: str
    better: str


@dataclass
class Comparison:
    reports: Mapping[str, Report]
    differences: list[Difference]
    metric: str
    verdict: str = ""

    @property
    def deciding(self) -> list[Difference]:
        return [each for each in self.differences if each.metric == self.metric]

    @property
    def sign(self) -> int:
        return metric_named(next(iter(self.reports.values())).task, self.metric).direction

    @property
    def leader(self) -> str:
        valued = [name for name in self.reports if not math.isnan(self.value(name))]
        return max(valued, key=lambda name: self.sign * self.value(name), default="")

    @property
    def winner(self) -> str:
        leader = self.leader
        return leader if sum(each.better == leader for each in self.deciding) == len(self.reports) - 1 else ""

    def value(self, name: str) -> float:
        return float(self.reports[name].metrics[self.metric].value)


def compare(candidates: Mapping[str, Candidate], metric: str, pairs: Pairs | None = None) -> Comparison:
    """Compares candidates on the same rows. By default every pair is tested."""
    reports = {name: candidate.report for name, candidate in candidates.items()}
    metric = choose_metric(list(reports.values()), metric)
    sides = row_by_row(candidates)
    return compare_reports(reports, metric, pairs, lambda a, b: paired_noise(sides[a], sides[b]))


def compare_apart(reports: Mapping[str, Report], metric: str) -> Comparison:
    """Compares reports on rows that cannot be paired. They must be made with `Options.for_comparison`."""
    comparison = compare_reports(reports, choose_metric(list(reports.values()), metric), None, lambda a, b: {})
    if any(report.metrics.get("no_relevant_rate", Estimate(0)).value > 0 for report in reports.values()):
        comparison.verdict += " Groups with no relevant item count as 0."
    comparison.verdict += " The rows are not paired, so this assumes that the versions saw like traffic."
    return comparison


def choose_metric(reports: Sequence[Report], metric: str) -> str:
    task = reports[0].task
    if not metric:
        scored = [report for report in reports if report.rows]
        names: Sequence[str] = task.deciding_metrics
        if any(report.missing_rows for report in reports):
            # A metric of the scores would not hold the missing predictions against anyone.
            names = [name for name in names if metric_named(task, name).needs_decisions]
        defined = (n for n in names if not any(math.isnan(each.metrics[n].value) for each in scored))
        return next(defined, names[-1])
    known = [name for name in _shared_metrics(reports) if metric_named(task, name).direction]
    if metric not in known:
        raise InvalidInput(f"metric: {quote(metric)} cannot rank {task.kind} models; choose from {', '.join(known)}")
    return metric


def p_text(p_value: float) -> str:
    if math.isnan(p_value):
        return "too few rows for a test"
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def _shared_metrics(reports: Sequence[Report]) -> list[str]:
    return [name for name in reports[0].metrics if all(name in report.metrics for report in reports)]


def compare_reports(
    reports: Mapping[str, Report], metric: str, pairs: Pairs | None, noise_of: Callable[[str, str], dict[str, Noise]]
) -> Comparison:
    pairs = pairs or list(combinations(reports, 2))
    first = next(iter(reports.values()))
    alpha = 1 - first.confidence
    z, noise = t_critical(alpha, math.inf), {pair: noise_of(*pair) for pair in pairs}

    def difference(name: str, a: str, b: str) -> Difference:
        of_a, of_b = reports[a].metrics[name], reports[b].metrics[name]
        if of_a.reason or of_b.reason:
            reason = f"for {quote(a if of_a.reason else b)}, {of_a.reason or of_b.reason}"
            tested = Tested(Estimate(math.nan, reason=reason))
        elif name in noise[a, b]:
            tested = paired(of_a, of_b, noise[a, b][name], alpha / len(pairs))
        elif min(reports[a].rows, reports[b].rows) < _FEWEST_UNPAIRED_ROWS:
            tested = Tested(Estimate(of_a.value - of_b.value))
        else:
            tested = unpaired(of_a, of_b, z, alpha / len(pairs))
        p_value = min(tested.p_value * len(pairs), 1.0)  # Bonferroni's correction
        lead = metric_named(first.task, name).direction * tested.estimate.value
        better = ""
        if p_value < alpha and lead:
            better = a if lead > 0 else b
        return Difference(name, a, b, tested.estimate, p_value, tested.test, better)

    names = _shared_metrics(list(reports.values()))
    comparison = Comparison(reports, [difference(name, *pair) for name in names for pair in pairs], metric)
    comparison.verdict = _verdict(comparison)
    return comparison


def _verdict(comparison: Comparison) -> str:
    metric, leader = comparison.metric, comparison.leader
    if undefined := next((each for each in comparison.deciding if each.estimate.reason), None):
        return f"There is no verdict on {metric}: {undefined.estimate.reason}."
    rivals = {({each.a, each.b} - {leader}).pop(): each for each in comparison.deciding if leader in (each.a, each.b)}
    close = [name for name, each in rivals.items() if each.better != leader]
    nearest = max(close or rivals, key=lambda name: comparison.sign * comparison.value(name))
    figures = f"{comparison.value(leader):.4g} against {comparison.value(nearest):.4g}"
    if len(rivals) > 1:
        figures += f" for {quote(nearest)}"
    figures += f", {p_text(rivals[nearest].p_value)}"
    if not close:
        return f"{quote(leader)} is better than {listing(list(rivals))} on {metric} ({figures})."
    beaten = [name for name in rivals if name not in close]
    verdict = f"These rows do not tell {quote(leader)} from {listing(close)} on {metric} ({figures})."
    return f"{verdict} {quote(leader)} is better than {listing(beaten)}." if beaten else verdict
