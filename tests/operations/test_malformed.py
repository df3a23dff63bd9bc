import sqlite3
from contextlib import closing
from itertools import islice

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from evalgauge.v1 import service_pb2

from ..servers import Server
from . import without_maintenance
from .malformed import MODELS, good_request, requests
from .support import SERVICE, health_of, peak_megabytes, send

REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "RESOURCE_EXHAUSTED"}


def set_up(channel):
    for model in MODELS:
        for name in ("Register", "Record"):
            request = good_request(SERVICE.methods_by_name[name], model, ["slices"])
            assert send(channel, name, request)[0] in ("OK", "ALREADY_EXISTS", "INVALID_ARGUMENT")
        request.version = "second"
        send(channel, "Record", request)


def join_inbox(channel, method, data):
    """Or the next query would, even one that was then refused."""
    request = GetMessageClass(SERVICE.methods_by_name[method].input_type).FromString(data)
    selection = {"model": getattr(request, "piece", request).model, "version": "none"}
    send(channel, "Query", service_pb2.QueryRequest(selection=selection))


def commits(store):
    """Changes when another connection has changed the store."""
    return store.execute("PRAGMA data_version").fetchone()[0]


@pytest.mark.embedded
def test_ten_thousand_malformed_requests_are_refused_and_change_nothing(tmp_path):
    statuses, wrong = set(), []
    with (
        Server(tmp_path, command=without_maintenance.COMMAND) as server,
        grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)]) as channel,
        closing(sqlite3.connect(f"file:{server.data_dir}/evalgauge.db?mode=ro", uri=True)) as store,
    ):
        set_up(channel)
        refused = 0
        for method, pieces in islice(requests(seed=1), 30_000):
            before = commits(store)
            status, text = send(channel, method, *pieces)
            statuses.add((method, status == "OK"))
            if status != "OK":
                refused += 1
                if status not in REFUSALS or commits(store) != before:
                    wrong.append((method, status, text, pieces))
            elif method == "DeleteModel":
                set_up(channel)
            elif method.startswith("Record"):
                join_inbox(channel, method, pieces[0])
            if refused == 10_000:
                break
        assert [entry for entry in server.log() if entry["level"] == "error"] == []
        assert wrong == []
        assert refused == 10_000
        # Each RPC both took and refused some, so the requests reach past its first checks.
        assert statuses == {(method.name, is_ok) for method in SERVICE.methods for is_ok in (False, True)}
        assert health_of(channel) == "SERVING"
        assert peak_megabytes(server) < 400
