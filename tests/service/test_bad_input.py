"""Refused calls: their status, their message, and that the store is untouched."""

import threading
from math import inf, nan

import grpc
import pytest

import evalgauge as eg
from evalgauge.errors import INVALID_ROWS_KEY
from evalgauge.v1 import batch_pb2
from evalgauge.v1 import service_pb2 as pb

from ..servers import eventually
from .messages import BINARY, batch, evaluate_pieces, raw, record_pieces, refusal

GOOD = {"labels": [0, 1], "scores": [0.2, 0.9]}
BAD_VALUES = {
    "unequal lengths": ({"labels": [0, 1, 1]}, "the columns differ in length"),
    "unequal slice": ({"slices": {"c": ["a"]}}, "slice 'c' has 1 row"),
    "empty": ({"labels": [], "scores": []}, "empty"),
    "NaN score": ({"scores": [0.2, nan]}, "scores: a value is missing"),
    "NaN label": ({"labels": [nan, 1.0]}, "labels: a value is missing"),
    "infinite score": ({"scores": [inf, 0.2]}, "scores: inf"),
    "unknown class": ({"labels": [0, 7]}, "labels: found '7'"),
    "huge unknown class": ({"labels": ["0", "é" * 100_000]}, "labels: found 'ééé"),
    "probability out of range": ({"scores": [0.2, 1.5]}, "scores: 1.5"),
    "text for a score": ({"scores": ["0.2", "high"]}, "scores: 'high' is not a number"),
    "negative weight": ({"weights": [1.0, -1.0]}, "weights: -1"),
    "wrong shape": ({"scores": [[0.2, 0.7, 0.1], [0.1, 0.8, 0.1]]}, "scores: expected 1 value per row, got 3"),
    "column of another task": ({"groups": [1, 1]}, "groups: not used here"),
}
BAD_ENCODINGS = {
    "bytes cut short": ({"scores": {"raw": bytes(15), "raw_type": "RAW_TYPE_FLOAT64"}}, "scores: 15 raw bytes"),
    "bytes of no type": ({"scores": {"raw": bytes(16)}}, "scores: raw bytes need a raw_type"),
    "bytes of an unknown type": ({"scores": {"raw": bytes(16), "raw_type": 99}}, "raw_type"),
    "bytes that miss the width": ({"scores": raw([0.1] * 5, "float32") | {"width": 2}}, "rows of width 2"),
    "huge width": ({"scores": {"width": 2**32 - 1}}, "scores"),
    "two encodings": ({"labels": {"integers": [0, 1], "doubles": [0, 1]}}, "labels: set only one of"),
    "code past the dictionary": ({"labels": {"integers": [0, 2], "dictionary": ["0", "1"]}}, "index the dictionary"),
    "code below -1": ({"labels": {"integers": [0, -2], "dictionary": ["0", "1"]}}, "index the dictionary"),
    "fractions as codes": ({"labels": {"doubles": [0, 1], "dictionary": ["0", "1"]}}, "index the dictionary"),
    "headings that miss the width": ({"scores": {"doubles": [0, 1], "headings": ["a", "b"]}}, "2 headings"),
}
BAD_STREAMS = {
    "a column goes missing": ([GOOD, {"labels": [1]}], "piece 1 of the stream has other columns"),
    "a slice appears": ([GOOD, GOOD | {"slices": {"c": ["a", "b"]}}], "piece 1 of the stream has other columns"),
    "pieces are counted with the empty ones": ([{}, GOOD, {"labels": [1]}], "piece 2 of the stream"),
    "lengths that even out": ([GOOD | {"labels": [0]}, GOOD | {"labels": [0, 1, 1]}], "differ in length in piece 0"),
    "the width changes": ([GOOD, GOOD | {"scores": [[0.1, 0.9]] * 2}], "scores: every piece"),
    "numbers become text": ([GOOD, GOOD | {"labels": ["0", "1"]}], "labels: every piece"),
    "a bad row in the last piece": ([GOOD, GOOD, GOOD | {"scores": [0.5, nan]}], "(row 5; 1 bad row"),
    "no rows": ([{}, {}], "empty"),
}


def cases(table):
    return pytest.mark.parametrize(("given", "cause"), table.values(), ids=table)


@pytest.fixture
def untouched(remote, model):
    """A binary model with rows. The test fails if it changes."""

    def state():
        report = remote.query(model)
        return remote.get_model(model), report.rows, dict(report.metrics), report.labelling

    remote.register(model, eg.Binary())
    remote.record(model, **GOOD)
    before = state()
    yield model
    assert state() == before
    remote.delete_model(model)


@cases(BAD_VALUES)
def test_through_the_client(remote, untouched, given, cause):
    for call, first in ((remote.evaluate, eg.Binary()), (remote.record, untouched)):
        with pytest.raises(eg.InvalidInput) as raised:
            call(first, **GOOD | given)
        assert cause in str(raised.value)
        assert len(str(raised.value)) < 400


@cases(BAD_VALUES | BAD_ENCODINGS)
def test_through_the_stubs(stub, untouched, given, cause):
    rows = batch(**GOOD | given)
    refusal(stub.Evaluate, pb.EvaluateRequest(task=BINARY, batch=rows), cause)
    refusal(stub.Record, pb.RecordRequest(model=untouched, version="new", batch=rows), cause)
    refusal(stub.RecordStream, record_pieces(untouched, [rows]), cause)


@cases(BAD_STREAMS)
def test_inconsistent_streams(stub, untouched, given, cause):
    pieces = [batch(**columns) for columns in given]
    refusal(stub.RecordStream, record_pieces(untouched, pieces), cause)
    refusal(stub.EvaluateStream, evaluate_pieces(BINARY, pieces), cause)


def test_a_later_piece_cannot_reorder_the_score_columns(stub):
    pieces = [batch(labels=["a"], scores={"doubles": [0.9, 0.1], "width": 2, "headings": it}) for it in ("ab", "ba")]
    task = {"multiclass": {"classes": ["a", "b"]}}
    refusal(stub.EvaluateStream, evaluate_pieces(task, pieces), "scores: ")


@pytest.mark.parametrize("field", ["model", "version", "batch_id"])
def test_a_later_piece_cannot_change_the_request(stub, untouched, field):
    pieces = record_pieces(untouched, [batch(**GOOD)] * 2)
    setattr(pieces[1].piece, field, "other")
    refusal(stub.RecordStream, pieces, f"piece 1 of the stream has another {field}")


def test_a_stream_must_end_with_its_last_piece(stub, untouched):
    rows = batch(**GOOD)
    refusal(stub.RecordStream, [], "the stream is empty")
    refusal(stub.RecordStream, record_pieces(untouched, [rows, rows], ends=False), "no piece marked last")
    refusal(stub.RecordStream, record_pieces(untouched, [rows]) * 2, "goes on after")


def test_a_cancelled_stream_stores_nothing(server, stub, untouched):
    def ended():
        return sum(sample.value for sample in server.samples("evalgauge_requests_total", method="RecordStream"))

    def pieces():
        yield from record_pieces(untouched, [batch(**GOOD)] * 3, ends=False)
        sent.set()
        cancelled.wait(30)

    before, sent, cancelled = ended(), threading.Event(), threading.Event()
    call = stub.RecordStream.future(pieces())
    assert sent.wait(30)
    stub.GetModel(pb.GetModelRequest(model=untouched))
    call.cancel()
    cancelled.set()
    eventually(lambda: ended() > before)


def test_bad_rows_are_also_described_in_the_trailing_metadata(stub):
    request = pb.EvaluateRequest(task=BINARY, batch=batch(labels=[0, 1, 1], scores=[0.1, 2.0, 3.0]))
    metadata = dict(refusal(stub.Evaluate, request, "scores").trailing_metadata())
    fault = batch_pb2.InvalidRows.FromString(metadata[INVALID_ROWS_KEY])
    assert (fault.column, fault.first_row, fault.rows) == ("scores", 1, 2)


def test_an_unknown_model(remote, stub, model):
    for call, request in [
        (stub.Record, pb.RecordRequest(model=model, batch=batch(**GOOD))),
        (stub.RecordStream, record_pieces(model, [batch(**GOOD)])),
        (stub.SetReference, pb.SetReferenceRequest(model=model, batch=batch(**GOOD))),
        (stub.Query, pb.QueryRequest(selection={"model": model})),
        (stub.History, pb.HistoryRequest(selection={"model": model}, step={"seconds": 60})),
        (stub.GetModel, pb.GetModelRequest(model=model)),
        (stub.DeleteModel, pb.DeleteModelRequest(model=model)),
    ]:
        refusal(call, request, model, grpc.StatusCode.NOT_FOUND)
    with pytest.raises(eg.NotFound, match=model):
        remote.record(model, **GOOD)
    assert model not in [each.name for each in remote.list_models()]


@pytest.mark.parametrize(
    ("selection", "cause"),
    [
        ({"window": {"seconds": 60}, "start": {"seconds": 5}}, "either a window, or start and end"),
        ({"window": {"seconds": -60}}, "longer than 0"),
        ({"start": {"seconds": 9}, "end": {"seconds": 5}}, "start must be before end"),
        ({"start": {"seconds": 1_700_000_000_000}}, "not milliseconds"),
        ({"slice": {"a": "x", "b": "y"}}, "never crossed"),
        ({"clock": 9}, "clock: 9"),
    ],
)
def test_bad_selections(stub, untouched, selection, cause):
    refusal(stub.Query, pb.QueryRequest(selection={"model": untouched, **selection}), cause)


def test_requests_that_lack_their_parts(server, stub, model):
    refusal(stub.Evaluate, pb.EvaluateRequest(batch=batch(**GOOD)), "no task")
    refusal(stub.Evaluate, pb.EvaluateRequest(task=BINARY), "empty")
    refusal(stub.Register, pb.RegisterRequest(model=model), "no task")
    refusal(stub.Register, pb.RegisterRequest(task=BINARY), "empty")
    refusal(stub.Register, pb.RegisterRequest(model="m" * 257, task=BINARY), "longer than 256")
    with grpc.insecure_channel(server.address) as channel:
        refusal(channel.unary_unary("/evalgauge.v1.EvalGaugeService/Record"), b"\xff\xff", "not a valid RecordRequest")
