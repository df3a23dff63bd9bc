"""The table of methods agrees with the proto, and the request pipeline serves a transport that is not gRPC."""

import json
import subprocess
import sys
import threading
from typing import get_type_hints

import pytest
from google.protobuf.json_format import MessageToJson, ParseDict
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import CollectorRegistry
from structlog.testing import capture_logs

import evalgauge as eg
from evalgauge.columns import Batch
from evalgauge.data.batch import make_batch
from evalgauge_service.api.access import Access
from evalgauge_service.api.admission import Admission, Capacity
from evalgauge_service.api.handlers import StoreContext
from evalgauge_service.api.messages.codec import Piece
from evalgauge_service.api.methods import METHODS, RPCS, SERVICE
from evalgauge_service.api.pipeline import Cancelled, Pipeline
from evalgauge_service.monitor import Monitor

ADMIN, READ, LIMITED = (f"{name}-secret-0123456789" for name in ("admin", "read", "limited"))
BINARY = {"binary": {}}
ROWS = {"labels": [0, 1, 1], "scores": [0.1, 0.9, 0.4]}


def test_the_table_has_every_rpc_of_the_proto_and_no_other():
    assert sorted(name for method in METHODS for name in method.rpc_names) == sorted(SERVICE.methods_by_name)
    for rpc in SERVICE.methods:
        unary = SERVICE.methods_by_name[RPCS[rpc.name].name]
        assert rpc.client_streaming == (rpc is not unary)
        if rpc.client_streaming:
            assert rpc.input_type.fields_by_name["piece"].message_type is unary.input_type
            assert rpc.output_type.fields_by_name["response"].message_type is unary.output_type


@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)
def test_a_row_of_the_table_fits_its_messages(method):
    rpc = SERVICE.methods_by_name[method.name]
    request, second, response = get_type_hints(method.function).values()
    assert (rpc.input_type, rpc.output_type) == (request.DESCRIPTOR, response.DESCRIPTOR)
    assert second is (StoreContext if method.needs_store else Batch)
    paths = {"model": "model", "selection": "selection.model"}
    named = [path for field, path in paths.items() if field in rpc.input_type.fields_by_name]
    assert named == ([method.model_field] if method.model_field else [])


def test_the_api_loads_no_grpc():
    code = "import sys; from evalgauge_service.api import local, methods, pipeline; "
    code += "[method.function for method in methods.METHODS]; print(*sys.modules)"
    assert "grpc" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


class JsonCodec:
    """Columns are plain arrays under "rows"."""

    def __init__(self, rpc):
        self.request_class = GetMessageClass(SERVICE.methods_by_name[rpc].input_type)

    def decode(self, data):
        fields = json.loads(data)
        rows = fields.pop("rows", {})
        return Piece(ParseDict(fields, self.request_class()), lambda: make_batch(**rows))

    def encode(self, response):
        return MessageToJson(response).encode()


class Caller:
    def __init__(self, token=ADMIN, waits=True):
        self.token, self.waits, self.cancelled = token, waits, threading.Event()

    def authorization(self):
        return f"Bearer {self.token}" if self.token else ""

    def address(self):
        return "here"

    def is_waiting(self):
        return self.waits

    def cancel(self):
        self.cancelled.set()


class JsonServer:
    def __init__(self, monitor, admission):
        self.registry = CollectorRegistry()
        access = Access(("tokens", f"admin:{ADMIN} read:{READ} admin:{LIMITED}:mine"))
        self.pipeline = Pipeline(monitor, access, admission, self.registry)

    def call(self, rpc, caller=None, body=None, **fields):
        body = body or iter([json.dumps(fields).encode()])
        return json.loads(self.pipeline.serve(rpc, caller or Caller(), body, JsonCodec(rpc)))

    def count(self, rpc, status):
        return self.registry.get_sample_value("evalgauge_requests_total", {"method": rpc, "code": status})


@pytest.fixture
def api(database):
    monitor, admission = Monitor(database), Admission(Capacity(calls=1, bytes=2**20, read_timeout=0.1))
    admission.start()
    yield JsonServer(monitor, admission)
    admission.stop()
    monitor.close()


def test_calls_are_answered_and_counted(api):
    for name in ("mine", "theirs"):
        api.call("Register", model=name, task=BINARY)
    assert api.call("Record", Caller(LIMITED), model="mine", rows=ROWS) == {"rows": "3"}
    assert api.call("Query", Caller(READ), selection={"model": "mine"})["report"]["metrics"]["roc_auc"]["value"] == 1
    assert [model["name"] for model in api.call("ListModels", Caller(LIMITED))["models"]] == ["mine"]
    assert (api.count("Register", "OK"), api.count("Register", "INTERNAL")) == (2, 0)


@pytest.mark.parametrize(
    ("caller", "model", "status"),
    [
        (Caller(None), "mine", "UNAUTHENTICATED"),
        (Caller(READ), "mine", "PERMISSION_DENIED"),
        (Caller(LIMITED), "theirs", "PERMISSION_DENIED"),
        (Caller(waits=False), "mine", "DEADLINE_EXCEEDED"),
        (Caller(), "mine", "NOT_FOUND"),
    ],
)
def test_every_refusal_is_counted_and_the_first_is_logged(api, caller, model, status):
    with capture_logs() as logs:
        for _ in range(2):
            with pytest.raises(eg.Error) as refusal:
                api.call("Record", caller, model=model, rows=ROWS)
    assert (refusal.value.status, api.count("Record", status)) == (status, 2)
    assert [(log["event"], log["code"], log["peer"]) for log in logs] == [("call refused", status, "here")]


def test_an_unexpected_failure_is_logged_and_not_shown(api):
    with capture_logs() as logs, pytest.raises(eg.Error, match="its log has the cause"):
        api.call("Evaluate", body=iter([b"the codec does not expect this"]))
    assert ([log["event"] for log in logs], api.count("Evaluate", "INTERNAL")) == (["call failed"], 1)


def test_a_stalled_call_keeps_others_out_until_it_is_cut_off(api):
    caller = Caller()

    def stalled_body():
        with pytest.raises(eg.Unavailable) as refusal:
            api.call("ListModels")
        assert refusal.value.reason == "busy"
        assert caller.cancelled.wait(30)
        raise Cancelled
        yield

    with pytest.raises(Cancelled):
        api.call("Evaluate", caller, stalled_body())
    assert api.count("Evaluate", "CANCELLED") == 1
    assert api.call("ListModels") == {}
