"""The handlers of the analyses, which work on the request's batch and need no store."""

from typing import Literal

from evalgauge.columns import split_title
from evalgauge.v1 import analysis_pb2

from ...core.analyses import blending, ceiling, comparison, diagnosis
from ...core.analyses.candidates import Candidate, CandidateColumns, read_candidates
from ...core.analyses.cross_validation import compare_in_folds
from ...core.columns.batch import Batch, Column
from ...core.metrics.registry import metric_named
from ...core.report.report import Options
from ..messages import requests
from ..messages.comparisons import fill_comparison, none_if_nan
from ..messages.reports import fill_metric, fill_warning

_SERIES: dict[int, Literal["complexity", "size"] | None] = {
    analysis_pb2.SERIES_UNSPECIFIED: None,
    analysis_pb2.SERIES_COMPLEXITY: "complexity",
    analysis_pb2.SERIES_SIZE: "size",
}


def compare(request: analysis_pb2.CompareRequest, batch: Batch) -> analysis_pb2.CompareResponse:
    if batch.slices:  # the folds of a cross-validation travel as slice columns
        task, options = requests.task_from(request.task), requests.options_from(request.options)
        found = compare_in_folds(task, *_by_candidate(batch), request.metric, options)
    else:
        found = comparison.compare(_candidates(request, batch), request.metric)
    response = analysis_pb2.CompareResponse()
    fill_comparison(response.comparison, found, request.options.allow_tables)
    return response


def find_ceiling(request: analysis_pb2.FindCeilingRequest, batch: Batch) -> analysis_pb2.FindCeilingResponse:
    found = ceiling.find_ceiling(_candidates(request, batch), request.metric)
    response = analysis_pb2.FindCeilingResponse(weak_link=found.weak_link)
    fill_comparison(response.comparison, found.comparison, request.options.allow_tables)
    for name, gain, p_value in found.stages:
        fill_metric(response.stages.add(name=name, p_value=none_if_nan(p_value)).gain, gain)
    return response


def blend(request: analysis_pb2.BlendRequest, batch: Batch) -> analysis_pb2.BlendResponse:
    loss = blending.choose_loss(requests.task_from(request.task), request.metric)
    found = blending.blend(_candidates(request, batch), loss, requests.options_from(request.options))
    response = analysis_pb2.BlendResponse(weights=found.weights)
    fill_comparison(response.comparison, found.comparison, request.options.allow_tables)
    return response


def diagnose(request: analysis_pb2.DiagnoseRequest, batch: Batch) -> analysis_pb2.DiagnoseResponse:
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
        higher_is_better=metric_named(task, found.metric).direction > 0,
    )
    for fit in found.fits:
        message = response.fits.add(step=fit.step, fit=fit.fit)
        for field in ("bias_error", "variance_error", "validation_error"):
            fill_metric(getattr(message, field), getattr(fit, field))
    for code, finding in found.warnings.items():
        fill_warning(response.warnings.add(), code, finding)
    return response


def _candidates(
    request: analysis_pb2.CompareRequest | analysis_pb2.FindCeilingRequest | analysis_pb2.BlendRequest, batch: Batch
) -> dict[str, Candidate]:
    task, options = requests.task_from(request.task), requests.options_from(request.options)
    return read_candidates(task, *_by_candidate(batch), options)


def _by_candidate(batch: Batch) -> tuple[Batch, CandidateColumns]:
    """Splits a batch into the columns that the candidates share, and the outputs of each."""
    shared: dict[str, Column] = {}
    outputs: dict[str, dict[str, Column]] = {}
    for title, column in batch.columns.items():
        field, name = split_title(title)
        (shared if name is None else outputs.setdefault(name, {}))[field] = column
    return Batch(shared, batch.slices), outputs
