"""An error has the same code and fields from a local client and from a server."""

import json
import pickle

import pytest

import evalgauge as eg
from evalgauge_service.core.errors import Advice, Fault
from evalgauge_service.monitor.ingest.batch_writer import Receipt

NAN = float("nan")
REFUSALS = [
    (eg.Binary(), {"labels": [0, 1], "scores": [0.1, 2]}, ("out_of_range", "scores", 1, "set_score_type")),
    (eg.Binary(), {"labels": [0, 1], "scores": [NAN, 1]}, ("missing_value", "scores", 0, "set_missing_is_wrong")),
    (eg.Binary(), {"labels": [0, 2], "scores": [0, 1]}, ("unknown_class", "labels", 1, "name_binary_classes")),
    (eg.Binary(), {"labels": [0], "scores": [[0.5, 0.5]]}, ("wrong_width", "scores", None, "send_positive_score")),
    (eg.Binary(), {"labels": [0], "scores": [0], "groups": [1]}, ("unused_column", "groups", None, None)),
    (eg.Binary(), {"labels": [0]}, ("missing_outputs", None, None, None)),
    (eg.Ranking(), {"labels": [0], "scores": [0]}, ("missing_column", "groups", None, None)),
    (eg.Multiclass(), {"labels": [0], "scores": [[0.5, 0.5]]}, ("classes_required", None, None, "list_classes")),
    (eg.Binary(), {"labels": [0], "scores": [0], "confidence": 2}, ("invalid_input", None, None, None)),
]


@pytest.fixture
def remote(server):
    with eg.Client(server.address) as client:
        yield client


def refusal(call, *arguments, **keywords):
    with pytest.raises(eg.Error) as raised:
        call(*arguments, **keywords)
    return raised.value


@pytest.mark.parametrize(("task", "arguments", "expected"), REFUSALS)
def test_a_refusal_has_the_same_fields_in_process_and_over_grpc(client, remote, task, arguments, expected):
    here, there = (refusal(each.evaluate, task, **arguments) for each in (client, remote))
    assert (here.reason, here.column, here.first_row, here.advice and here.advice.code) == expected
    for other in (there, pickle.loads(pickle.dumps(here))):
        assert (type(other), str(other), vars(other)) == (type(here), str(here), vars(here))


def test_the_message_is_made_of_the_fields(client):
    error = refusal(client.compare, eg.Binary(), labels=[0, 1], scores={"a": [0, 1], "b": [0, 2]})
    assert (error.candidate, error.context, error.cause) == ("b", "candidate 'b'", "2 is not a probability from 0 to 1")
    assert str(error) == f"candidate 'b': scores: {error.cause}; {error.advice.text} (row 1; 1 bad row in all)"


def test_the_longest_fields_fit_in_a_status(remote):
    long = "\N{GRINNING FACE}" * 255
    task = eg.Multiclass(classes=[f"{index}{long}" for index in range(9)])
    unknown = [f"{letter}{long}" for letter in "abcd"]
    predictions = {f"a{long}": unknown, f"b{long}": unknown}
    # Between its soft and its hard limit, gRPC drops only some statuses.
    for _ in range(50):
        error = refusal(remote.compare, task, labels=task.classes[:4], predictions=predictions)
        assert (error.reason, error.rows, error.candidate) == ("unknown_class", 4, f"a{long}")


def test_a_receipts_faults_have_codes_and_a_retry_gets_them_too(client, model):
    client.register(model, eg.Binary())
    rows = {"labels": [0, 1], "scores": [0.1, 2], "on_invalid": "skip", "batch_id": "b"}
    receipt = client.record(model, **rows)
    [fault] = receipt.faults
    assert (fault.reason, fault.advice.code) == ("out_of_range", "set_score_type")
    assert fault.message == f"scores: {fault.cause}; {fault.advice.text} (row 1; 1 bad row in all)"
    assert client.record(model, **rows) == receipt


def test_a_receipt_from_the_first_release_keeps_its_message():
    message = "scores: 2 is too high (row 1; 1 bad row in all)"
    [fault] = Receipt.from_json(json.dumps([1, 1, [["scores", 1, 1, message]]])).faults
    assert (fault.reason, fault.column, fault.first_row, fault.message) == ("uncoded", "scores", 1, message)


def test_a_receipt_is_stored_whole():
    receipt = Receipt(1, 2, [Fault("out_of_range", "too high", Advice("a", "b"), "scores", 0, 2)])
    assert Receipt.from_json(receipt.to_json()) == receipt
