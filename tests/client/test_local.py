"""What the local clients hand to the service, which a stand-in replaces here."""

import asyncio
import pickle
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

import evalgauge as eg
from evalgauge.v1 import service_pb2


@pytest.fixture
def service(monkeypatch):
    stand_in = Mock(spec=["call", "close"])
    monkeypatch.setitem(sys.modules, "evalgauge_service.rpc.local", SimpleNamespace(LocalService=lambda _: stand_in))
    return stand_in


def test_arrays_are_handed_over_uncopied(service):
    service.call.return_value = service_pb2.EvaluateResponse(report={"rows": 3})
    labels = np.arange(3)
    with eg.Client.local() as client:
        assert client.evaluate(eg.Regression(), labels=labels).rows == 3
        with pytest.raises(TypeError, match="cannot be pickled"):
            pickle.dumps(client)
    client.close()
    method, request, batch = service.call.call_args.args
    assert (method, request.HasField("batch"), service.close.call_count) == ("Evaluate", False, 1)
    assert np.shares_memory(batch.columns["labels"].values, labels)


def test_an_error_carries_its_batch_id(service):
    service.call.side_effect = eg.NotFound("no such model")

    async def record():
        async with eg.AsyncClient.local() as client:
            await client.record("m", labels=[1], batch_id="b")

    with pytest.raises(eg.NotFound) as caught:
        asyncio.run(record())
    assert caught.value.batch_id == "b"
