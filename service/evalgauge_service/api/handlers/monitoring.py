"""The RPCs that need the store."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from evalgauge.v1 import imports_pb2, service_pb2

from ...core import limits
from ...core.columns.batch import Batch
from ...core.errors import InvalidInput, NotFound
from ...monitor import Monitor
from ..errors import invalid_rows_message
from ..messages import requests
from ..messages.imports import batch_message, match_message, step_from
from ..messages.models import model_message, registration_from, seconds_in, selection_from
from ..messages.reports import fill_report
from .analyses import fill_comparison

_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1_000


class StoreHandlers:
    def __init__(self, monitor: Callable[[], Monitor]) -> None:
        self._monitor = monitor

    def Register(self, request: service_pb2.RegisterRequest) -> service_pb2.RegisterResponse:
        self._monitor().register(request.model, registration_from(request))
        return service_pb2.RegisterResponse(model=self._describe(request.model))

    def Record(self, request: service_pb2.RecordRequest, batch: Batch) -> service_pb2.RecordResponse:
        skip = requests.skips(request.on_invalid)
        step = step_from(request.import_step) if request.HasField("import_step") else None
        receipt = self._monitor().record(request.model, request.version, batch, request.batch_id, skip, step)
        faults = [invalid_rows_message(fault) for fault in receipt.faults]
        return service_pb2.RecordResponse(rows=receipt.rows, skipped_rows=receipt.skipped_rows, faults=faults)

    def FindImports(self, request: imports_pb2.FindImportsRequest) -> imports_pb2.FindImportsResponse:
        monitor = self._monitor()
        matches = monitor.find_imports(request.model, np.array(request.fingerprints, np.uint64))
        return imports_pb2.FindImportsResponse(matches=[match_message(match, monitor.clock()) for match in matches])

    def ListImportBatches(self, request: imports_pb2.ListImportBatchesRequest) -> imports_pb2.ListImportBatchesResponse:
        monitor = self._monitor()
        batches = monitor.import_batches(request.model, request.import_id, request.start, request.end)
        return imports_pb2.ListImportBatchesResponse(batches=[batch_message(it, monitor.clock()) for it in batches])

    def Query(self, request: service_pb2.QueryRequest) -> service_pb2.QueryResponse:
        selection, options = selection_from(request.selection), requests.options_from(request.options)
        response = service_pb2.QueryResponse()
        fill_report(response.report, self._monitor().query(request.selection.model, selection, options, request.by))
        return response

    def History(self, request: service_pb2.HistoryRequest) -> service_pb2.HistoryResponse:
        selection, options = selection_from(request.selection), requests.options_from(request.options)
        step = seconds_in(request, "step") or 0
        response = service_pb2.HistoryResponse()
        for report in self._monitor().history(request.selection.model, selection, step, options):
            fill_report(response.reports.add(), report)
        return response

    def CompareVersions(self, request: service_pb2.CompareVersionsRequest) -> service_pb2.CompareVersionsResponse:
        selection, options = selection_from(request.selection), requests.options_from(request.options)
        model, versions = request.selection.model, request.versions
        found = self._monitor().compare_versions(model, versions, selection, options, request.metric)
        response = service_pb2.CompareVersionsResponse()
        fill_comparison(response.comparison, found)
        return response

    def SetReference(
        self, request: service_pb2.SetReferenceRequest, batch: Batch | None = None
    ) -> service_pb2.SetReferenceResponse:
        given = batch if batch is not None and any(batch) else None
        if (given is not None) == request.HasField("recorded"):
            raise InvalidInput("a reference is either a batch or a recorded range: give one of them")
        source = selection_from(request.recorded) if given is None else given
        rows = self._monitor().set_reference(request.model, request.version, source)
        return service_pb2.SetReferenceResponse(rows=rows)

    def GetModel(self, request: service_pb2.GetModelRequest) -> service_pb2.GetModelResponse:
        return service_pb2.GetModelResponse(model=self._describe(request.model))

    def ListModels(self, request: service_pb2.ListModelsRequest) -> service_pb2.ListModelsResponse:
        size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        after = request.page_token and limits.check_name("the page token", request.page_token)
        names = self._monitor().names(after, size + 1)
        response = service_pb2.ListModelsResponse(next_page_token=names[size - 1] if len(names) > size else "")
        for name in names[:size]:
            with suppress(NotFound):
                response.models.append(self._describe(name))
        return response

    def DeleteModel(self, request: service_pb2.DeleteModelRequest) -> service_pb2.DeleteModelResponse:
        self._monitor().delete(request.model)
        return service_pb2.DeleteModelResponse()

    def _describe(self, name: str) -> service_pb2.Model:
        return model_message(*self._monitor().describe(name))
