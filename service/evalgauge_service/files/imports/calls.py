"""The calls that an import makes. The Python client has no methods for most of them."""

from collections.abc import Sequence
from typing import Any

import evalgauge as eg
from evalgauge.columns import Batch, OnInvalid
from evalgauge.v1 import imports_pb2, service_pb2

from ...core.numeric.arrays import Array


class ModelOnServer:
    def __init__(self, client: eg.Client, name: str) -> None:
        self._client, self._name = client, name
        self.task = client.get_model(name).task
        self.message: service_pb2.Model = self._call("GetModel", service_pb2.GetModelRequest(model=name)).model

    def find_imports(self, fingerprints: Array) -> Sequence[imports_pb2.ImportMatch]:
        request = imports_pb2.FindImportsRequest(model=self._name, fingerprints=fingerprints.tolist())
        return list(self._call("FindImports", request).matches)

    def batches(self, import_id: str, start: int, end: int) -> Sequence[imports_pb2.ImportBatch]:
        request = imports_pb2.ListImportBatchesRequest(model=self._name, import_id=import_id, start=start, end=end)
        return list(self._call("ListImportBatches", request).batches)

    def record(
        self, version: str, batch: Batch, batch_id: str, on_invalid: OnInvalid, step: imports_pb2.ImportStep
    ) -> None:
        request = service_pb2.RecordRequest(
            model=self._name,
            version=version,
            batch_id=batch_id,
            on_invalid=service_pb2.ON_INVALID_SKIP if on_invalid == "skip" else service_pb2.ON_INVALID_REFUSE,
            import_step=step,
        )
        self._call("Record", request, batch)

    def _call(self, method: str, message: Any, batch: Batch | None = None) -> Any:
        return self._client.send(method, message, batch)
