"""The handlers of the methods that need the store: models, recorded rows and reports on them."""

from contextlib import suppress

import numpy as np

from evalgauge.v1 import imports_pb2, service_pb2

from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ..errors import invalid_rows_message
from ..messages import requests
from ..messages.comparisons import fill_comparison
from ..messages.imports import batch_message, match_message, step_from
from ..messages.models import model_message, registration_from, seconds_in, selection_from
from ..messages.reports import fill_report
from . import StoreContext

_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1_000


def register(request: service_pb2.RegisterRequest, context: StoreContext) -> service_pb2.RegisterResponse:
    context.monitor.register(request.model, registration_from(request))
    return service_pb2.RegisterResponse(model=_describe(context, request.model))


def record(request: service_pb2.RecordRequest, context: StoreContext) -> service_pb2.RecordResponse:
    skip = requests.skips(request.on_invalid)
    step = step_from(request.import_step) if request.HasField("import_step") else None
    receipt = context.monitor.record(request.model, request.version, context.batch, request.batch_id, skip, step)
    faults = [invalid_rows_message(fault) for fault in receipt.faults]
    return service_pb2.RecordResponse(rows=receipt.rows, skipped_rows=receipt.skipped_rows, faults=faults)


def find_imports(request: imports_pb2.FindImportsRequest, context: StoreContext) -> imports_pb2.FindImportsResponse:
    monitor = context.monitor
    matches = monitor.find_imports(request.model, np.array(request.fingerprints, np.uint64))
    return imports_pb2.FindImportsResponse(matches=[match_message(match, monitor.clock()) for match in matches])


def list_import_batches(
    request: imports_pb2.ListImportBatchesRequest, context: StoreContext
) -> imports_pb2.ListImportBatchesResponse:
    monitor = context.monitor
    batches = monitor.import_batches(request.model, request.import_id, request.start, request.end)
    return imports_pb2.ListImportBatchesResponse(batches=[batch_message(it, monitor.clock()) for it in batches])


def query(request: service_pb2.QueryRequest, context: StoreContext) -> service_pb2.QueryResponse:
    selection, options = selection_from(request.selection), requests.options_from(request.options)
    report = context.monitor.query(request.selection.model, selection, options, request.by)
    response = service_pb2.QueryResponse()
    fill_report(response.report, report, request.options.allow_tables)
    return response


def history(request: service_pb2.HistoryRequest, context: StoreContext) -> service_pb2.HistoryResponse:
    selection, options = selection_from(request.selection), requests.options_from(request.options)
    step = seconds_in(request, "step") or 0
    response = service_pb2.HistoryResponse()
    for report in context.monitor.history(request.selection.model, selection, step, options):
        fill_report(response.reports.add(), report, request.options.allow_tables)
    return response


def compare_versions(
    request: service_pb2.CompareVersionsRequest, context: StoreContext
) -> service_pb2.CompareVersionsResponse:
    selection, options = selection_from(request.selection), requests.options_from(request.options)
    model, versions = request.selection.model, request.versions
    found = context.monitor.compare_versions(model, versions, selection, options, request.metric)
    response = service_pb2.CompareVersionsResponse()
    fill_comparison(response.comparison, found, request.options.allow_tables)
    return response


def set_reference(request: service_pb2.SetReferenceRequest, context: StoreContext) -> service_pb2.SetReferenceResponse:
    has_rows = bool(context.batch.columns or context.batch.slices)
    if has_rows == request.HasField("recorded"):
        raise InvalidInput("a reference is either a batch or a recorded range: give one of them")
    source = context.batch if has_rows else selection_from(request.recorded)
    rows = context.monitor.set_reference(request.model, request.version, source)
    return service_pb2.SetReferenceResponse(rows=rows)


def get_model(request: service_pb2.GetModelRequest, context: StoreContext) -> service_pb2.GetModelResponse:
    return service_pb2.GetModelResponse(model=_describe(context, request.model))


def list_models(request: service_pb2.ListModelsRequest, context: StoreContext) -> service_pb2.ListModelsResponse:
    size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
    after = request.page_token and limits.check_name("the page token", request.page_token)
    if context.models is None:
        names = context.monitor.names(after, size + 1)
    else:
        names = [name for name in context.monitor.names(after) if name in context.models]
    response = service_pb2.ListModelsResponse(next_page_token=names[size - 1] if len(names) > size else "")
    for name in names[:size]:
        with suppress(NotFound):  # it has just been deleted
            response.models.append(_describe(context, name))
    return response


def delete_model(request: service_pb2.DeleteModelRequest, context: StoreContext) -> service_pb2.DeleteModelResponse:
    context.monitor.delete(request.model)
    return service_pb2.DeleteModelResponse()


def _describe(context: StoreContext, name: str) -> service_pb2.Model:
    return model_message(*context.monitor.describe(name))
