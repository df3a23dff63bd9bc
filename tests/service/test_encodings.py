"""However rows are encoded or cut into pieces, the report is the same."""

import grpc
import numpy as np
import pytest

import evalgauge as eg
from evalgauge.v1 import service_pb2 as pb

from .messages import BINARY, batch, evaluate_pieces, raw, record_pieces, refusal

RANDOM = np.random.default_rng(3)
LABELS = RANDOM.integers(0, 2, 600)
# Exact in float32 too.
SCORES = (RANDOM.integers(1, 200, 600) + 50 * LABELS) / 256
COUNTRIES = RANDOM.choice(["DE", "US", "日本"], 600)


def coded(values):
    dictionary, codes = np.unique(values, return_inverse=True)
    return raw(codes, "int16") | {"dictionary": list(map(str, dictionary))}


# Of labels, scores and the slice column.
ENCODINGS = {
    "doubles": (lambda it: it.astype(float), list, list),
    "booleans": (lambda it: it.astype(bool), list, list),
    "strings": (lambda it: it.astype(str), lambda it: it.astype(str), list),
    "dictionary": (coded, coded, coded),
    "raw float32": (list, lambda it: raw(it, "float32"), list),
    **{
        f"raw {dtype}": (lambda it, dtype=dtype: raw(it, dtype), lambda it: raw(it, "float64"), list)
        for dtype in ("float64", "int64", "int32", "int16", "int8", "uint64", "bool")
    },
}


def encoded(encoding, rows=slice(None)):
    labels, scores, country = encoding
    return batch(labels=labels(LABELS[rows]), scores=scores(SCORES[rows]), slices={"country": country(COUNTRIES[rows])})


def numbers(report):
    """Its counts and metrics, and those of its slices."""
    found = {name: metric.value for name, metric in report.metrics.items()} | {"rows": report.rows}
    for each in report.slices:
        found |= {(each.value, name): value for name, value in numbers(each.report).items()}
    return found


@pytest.mark.parametrize("encoding", ENCODINGS.values(), ids=ENCODINGS)
def test_every_encoding_gives_one_report(stub, model, encoding):
    plain = stub.Evaluate(pb.EvaluateRequest(task=BINARY, batch=encoded((list, list, list)))).report
    assert (plain.rows, len(plain.slices)) == (600, 3)
    expected = pytest.approx(numbers(plain), rel=1e-12)
    whole = encoded(encoding)
    pieces = [encoded(encoding, rows) for rows in (slice(1), slice(1, 4), slice(4, None))]
    assert numbers(stub.Evaluate(pb.EvaluateRequest(task=BINARY, batch=whole)).report) == expected
    assert numbers(stub.EvaluateStream(iter(evaluate_pieces(BINARY, pieces))).response.report) == expected

    stub.Register(pb.RegisterRequest(model=model, task=BINARY))
    assert stub.RecordStream(iter(record_pieces(model, [*pieces, batch()], batch_id="b"))).response.rows == 600
    stub.Record(pb.RecordRequest(model=model, batch=whole, batch_id="b"))
    assert numbers(stub.Query(pb.QueryRequest(selection={"model": model}, by=["country"])).report) == expected
    stub.DeleteModel(pb.DeleteModelRequest(model=model))


def test_later_pieces_may_have_wider_numbers_and_other_dictionaries(stub):
    labels = [raw([1], "int8"), raw([2] * 3, "int8"), raw([1_000], "int16"), raw([4] * 50, "int8")]
    sides = [["a"], ["a"] * 3, ["b"], ["a", "c"] * 25]
    pieces = [
        batch(labels=own, predictions=[0] * len(side), slices={"c": side})
        for own, side in zip(labels, sides, strict=True)
    ]
    report = stub.EvaluateStream(iter(evaluate_pieces({"regression": {}}, [batch(), *pieces]))).response.report
    errors = {each.value: each.report.metrics["mae"].value for each in report.slices}
    assert errors == pytest.approx({"a": 107 / 29, "b": 1_000, "c": 4})


def test_a_matrix_is_laid_out_row_after_row(stub):
    task, scores = {"multiclass": {"classes": ["a", "b", "c"]}}, [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]
    for column in (scores, raw(scores, "float64")):
        report = stub.Evaluate(pb.EvaluateRequest(task=task, batch=batch(labels=["a", "c"], scores=column))).report
        assert report.metrics["log_loss"].value == pytest.approx(-np.log(0.7 * 0.8) / 2)


def test_300_000_regression_rows_pass(remote, model):
    labels = np.arange(300_000, dtype=float) + 0.1
    remote.register(model, eg.Regression())
    remote.record(model, labels=labels, predictions=labels + 2)
    for report in (remote.query(model), remote.evaluate(eg.Regression(), labels=labels, predictions=labels + 2)):
        assert (report.rows, report["rmse"].value) == (300_000, pytest.approx(2))


def test_a_report_on_1000_classes_passes(remote, model):
    labels, predictions = np.divmod(np.arange(1_000_000), 1_000)
    task = eg.Multiclass(classes=range(1_000))
    remote.register(model, task)
    remote.record(model, labels=labels, predictions=predictions)
    for report in (remote.query(model), remote.evaluate(task, labels=labels, predictions=predictions)):
        assert report._message.ByteSize() > 4 * 2**20
        assert (len(report.classes), report["accuracy"].value) == (1_000, pytest.approx(0.001))
    remote.delete_model(model)


def test_input_over_the_message_limit_goes_on_a_stream(remote, stub):
    labels = np.arange(4_300_000) + 0.1
    columns = batch(labels=raw(labels, "float64"), predictions=raw(labels, "float64"))
    request = pb.EvaluateRequest(task={"regression": {}}, batch=columns)
    refusal(stub.Evaluate, request, "larger than max", grpc.StatusCode.RESOURCE_EXHAUSTED)
    report = remote.evaluate(eg.Regression(), labels=labels, predictions=labels + 1)
    assert (report.rows, report["mae"].value) == (len(labels), pytest.approx(1))
