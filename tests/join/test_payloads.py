"""What waits in the join with a prediction follows from the table of columns."""

import json

import numpy as np

from evalgauge_service.core.columns.rows import Rows
from evalgauge_service.core.tasks import task_from_dict
from evalgauge_service.monitor.segments import payloads
from evalgauge_service.monitor.segments.payloads import PayloadLayout

TASK = task_from_dict({"kind": "regression"})


def test_the_stored_order_and_types_of_a_payload_stay_as_they_are():
    columns = {"labels": np.zeros(1), "weights": np.ones(1), "confidences": np.ones((1, 2), np.float32)}
    columns |= {"predictions": np.zeros((1, 2), np.int32), "scores": np.ones((1, 3)), "times": np.ones(1)}
    fields = json.loads(PayloadLayout.of("v1", TASK, Rows.from_columns(1, columns)).to_json())[2]
    assert fields == [
        ["scores", "<f8", [3]],
        ["predictions", "<i2", [2]],
        ["confidences", "<f8", [2]],
        ["weights", "<f8", []],
    ]


def test_a_new_column_is_packed_with_the_prediction_and_meets_its_label(monkeypatch):
    monkeypatch.setitem(payloads._PAYLOAD_TYPES, "users", "<u8")
    users = np.array([2**64 - 1, 7], np.uint64)
    sent = Rows.from_columns(2, {"labels": np.zeros(2), "predictions": np.array([0.5, 1.5]), "users": users})
    layout = PayloadLayout.of("v1", TASK, sent)
    joined = layout.unpack(None, layout.pack(None, sent), labels=np.array([1.0, 2.0]), groups=None)
    assert {name: values.tolist() for name, values in joined.columns().items()} == {
        "labels": [1, 2],
        "predictions": [0.5, 1.5],
        "users": users.tolist(),
    }
