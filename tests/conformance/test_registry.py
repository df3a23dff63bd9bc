"""The service, the proto and the client know the same tasks, with the same settings."""

import dataclasses

import pytest

import evalgauge as eg
from evalgauge.tasks import SETTINGS, TASKS
from evalgauge.v1 import task_pb2
from evalgauge_service.core.tasks import KINDS

from .samples import DECLARED, advice_for

MESSAGES = {field.name: field.message_type for field in task_pb2.Task.DESCRIPTOR.oneofs_by_name["kind"].fields}


def test_the_service_the_proto_and_the_client_have_the_same_tasks():
    homes = {"KINDS in core/tasks": KINDS, "the oneof in task.proto": MESSAGES, "evalgauge/tasks.py": TASKS}
    every_kind = sorted({*KINDS, *MESSAGES, *TASKS})
    gaps = [f"{kind!r} is not in {home}" for kind in every_kind for home, kinds in homes.items() if kind not in kinds]
    assert not gaps, "; ".join(gaps)
    assert DECLARED.keys() <= KINDS.keys(), "samples.py declares rows for a task that does not exist"


def test_the_client_has_each_setting_of_the_proto(sample):
    client_class = type(sample.task)
    settings = {field.name for field in dataclasses.fields(client_class)}
    assert settings == {field.name for field in MESSAGES[sample.task.kind].fields}
    assert settings <= SETTINGS.keys(), "a setting needs a line in SETTINGS in evalgauge/tasks.py"
    assert getattr(eg, client_class.__name__) is client_class


def test_the_sample_suits_its_task(local, sample):
    """The other tests prove little on rows whose metrics are undefined, or on two models that are alike."""
    advice = advice_for(sample.task.kind)
    try:
        good, poor = (local.evaluate(sample.task, **sample.rows(model)) for model in ("good", "poor"))
    except eg.InvalidInput as error:
        pytest.fail(f"{error}: {advice}")
    assert not [name for name, metric in good.metrics.items() if metric.value is None], advice
    assert sample.task.headline_metrics, "the client's class names no headline_metrics"
    assert set(sample.task.headline_metrics) <= set(good.metrics)
    assert any(good[name].value != poor[name].value for name in sample.task.headline_metrics), advice
