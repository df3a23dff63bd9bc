"""The analyses' requests as the core's own values, and their results as messages."""

import math
from typing import Any, Literal

from evalgauge.columns import split_title
from evalgauge.v1 import analysis_pb2

from ...core.analyses import blending, ceiling, diagnosis
from ...core.analyses.candidates import Candidate, Outputs, read_candidates
from ...core.analyses.comparison import Comparison, compare, direction
from ...core.analyses.cross_validation import compare_in_folds
from ...core.columns.batch import Batch, Column
from ...core.report.report import Options
from ..messages import requests
from ..messages.reports import fill_metric, fill_report, fill_warning

_SERIES: dict[int, Literal["complexity", "size"] | None] = {
    analysis_pb2.SERIES_UNSPECIFIED: None,
    analysis_pb2.SERIES_COMPLEXITY: "complexity",
    analysis_pb2.SERIES_SIZE: "size",
}


class AnalysisHandlers:
    """The handlers of the analyses that need no store."""

    def Compare(self, request: analysis_pb2.CompareRequest, batch: Batch) -> analysis_pb2.CompareResponse:
        if batch.slices:
            task, options = requests.task_from(request.task), requests.options_from(request.options)
            comparison = compare_in_folds(task, *_by_candidate(batch), request.metric, options)
        else:
            comparison = compare(_candidates(request, batch), request.metric)
        response = analysis_pb2.CompareResponse()
        fill_comparison(response.comparison, comparison)
        return response

    def FindCeiling(self, request: analysis_pb2.FindCeilingRequest, batch: Batch) -> analysis_pb2.FindCeilingResponse:
        found = ceiling.find_ceiling(_candidates(request, batch), request.metric)
        response = analysis_pb2.FindCeilingResponse(weak_link=found.weak_link)
        fill_comparison(response.comparison, found.comparison)
        for name, gain, p_value in found.stages:
            fill_metric(response.stages.add(name=name, p_value=_known(p_value)).gain, gain)
        return response

    def Blend(self, request: analysis_pb2.BlendRequest, batch: Batch) -> analysis_pb2.BlendResponse:
        loss = blending.choose_loss(requests.task_from(request.task), request.metric)
        found = blending.blend(_candidates(request, batch), loss, requests.options_from(request.options))
        response = analysis_pb2.BlendResponse(weights=found.weights)
        fill_comparison(response.comparison, found.comparison)
        return response

    def Diagnose(self, request: analysis_pb2.DiagnoseRequest, batch: Batch) -> analysis_pb2.DiagnoseResponse:
        series = requests.meaning_of("series", request.series, _SERIES)
        options = Options(request.confidence) if request.HasField("confidence") else Options()
        target = request.target if request.HasField("target") else None
        question = diagnosis.Question(
            request.metric, target, series, request.steps, request.features, request.training_rows
        )
        task = requests.task_from(request.task)
        found = diagnosis.diagnose(task, batch, question, options)
        response = analysis_pb2.DiagnoseResponse(
            metric=found.metric,
            chosen=found.chosen,
            verdict=found.verdict,
            remedies=found.remedies,
            more_data_helps=found.more_data_helps,
            confidence=options.confidence,
            higher_is_better=direction(task.kind, found.metric) > 0,
        )
        for fit in found.fits:
            message = response.fits.add(step=fit.step, fit=fit.fit)
            for field in ("bias_error", "variance_error", "validation_error"):
                fill_metric(getattr(message, field), getattr(fit, field))
        for code, finding in found.warnings.items():
            fill_warning(response.warnings.add(), code, finding)
        return response


def fill_comparison(message: analysis_pb2.Comparison, comparison: Comparison) -> None:
    message.metric, message.verdict = comparison.metric, comparison.verdict
    message.leader, message.winner = comparison.leader, comparison.winner
    message.higher_is_better = comparison.sign > 0
    for name, report in comparison.reports.items():
        fill_report(message.candidates.add(name=name).report, report)
    for metric, a, b, estimate, p_value, test, better in comparison.differences:
        own = message.differences.add(metric=metric, a=a, b=b, p_value=_known(p_value), test=test, better=better)
        fill_metric(own.difference, estimate)


def _candidates(request: Any, batch: Batch) -> dict[str, Candidate]:
    task, options = requests.task_from(request.task), requests.options_from(request.options)
    return read_candidates(task, *_by_candidate(batch), options)


def _by_candidate(batch: Batch) -> tuple[Batch, Outputs]:
    """What the candidates share, and each one's own columns."""
    shared: dict[str, Column] = {}
    outputs: dict[str, dict[str, Column]] = {}
    for title, column in batch.columns.items():
        field, name = split_title(title)
        (shared if name is None else outputs.setdefault(name, {}))[field] = column
    return Batch(shared, batch.slices), outputs


def _known(number: float) -> float | None:
    return None if math.isnan(number) else number
