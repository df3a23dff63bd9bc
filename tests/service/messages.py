"""Requests as a caller of the bare stubs writes them."""

import grpc
import numpy as np
import pytest

from evalgauge.v1 import batch_pb2, service_pb2

BINARY = {"binary": {}}


def typed(values):
    if isinstance(values, dict):
        return values
    array = np.asarray(values)
    field = {"f": "doubles", "i": "integers", "U": "strings", "b": "booleans"}[array.dtype.kind]
    return {field: array.ravel().tolist(), "width": array.shape[1] if array.ndim > 1 else 0}


def raw(values, dtype):
    array = np.asarray(values, np.dtype(dtype).newbyteorder("<"))
    width = array.shape[1] if array.ndim > 1 else 0
    return {"raw": array.tobytes(), "raw_type": f"RAW_TYPE_{dtype.upper()}", "width": width}


def batch(slices=None, **columns):
    """A column is a list of values, or the fields of a Column."""
    return batch_pb2.Batch(
        slices={name: batch_pb2.Column(**typed(values)) for name, values in (slices or {}).items()},
        **{name: typed(values) for name, values in columns.items()},
    )


def record_pieces(model, batches, ends=True, **fields):
    """For RecordStream."""
    pieces = [service_pb2.RecordStreamRequest(piece={"batch": each}) for each in batches]
    pieces[0].piece.MergeFrom(service_pb2.RecordRequest(model=model, **fields))
    pieces[-1].last = ends
    return pieces


def evaluate_pieces(task, batches):
    """For EvaluateStream."""
    pieces = [service_pb2.EvaluateStreamRequest(piece={"batch": each}) for each in batches]
    pieces[0].piece.MergeFrom(service_pb2.EvaluateRequest(task=task))
    return pieces


def refusal(call, request, cause, code=grpc.StatusCode.INVALID_ARGUMENT):
    """Checks that the call gets this status, and a short message that holds `cause`."""
    with pytest.raises(grpc.RpcError) as raised:
        call(iter(request) if isinstance(request, list) else request, timeout=60)
    assert raised.value.code() == code, raised.value.details()
    assert cause in raised.value.details()
    assert len(raised.value.details()) < 400
    return raised.value
