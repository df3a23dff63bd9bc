"""Slices and classes that arrive as tables read the same as those that arrive as plain messages."""

import pickle

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.api.local import LocalService
from evalgauge_service.core.tasks import KINDS
from tests.conformance.samples import BLOCKS, sample_of

CLASSES = [f"class {number}" for number in range(30)]
MANY = eg.Multiclass(classes=CLASSES)


@pytest.fixture(scope="module")
def local():
    with eg.Client.local() as client:
        yield client


def both_ways(call):
    """Returns a call's result, and its result from a service that ignores `allow_tables`."""
    serve = LocalService.call

    def ignoring_tables(service, method, request, batch=None):
        request.options.allow_tables = False
        return serve(service, method, request, batch)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalService, "call", ignoring_tables)
        plain = call()
    return call(), plain


def assert_alike(tabled, plain):
    assert tabled._message.slice_tables or tabled._message.HasField("class_table")
    assert tabled._plain_message() == plain._message
    assert repr(tabled.to_dict()) == repr(plain.to_dict())  # as text, so that order and types count
    assert str(tabled) == str(plain)
    assert tabled == plain == pickle.loads(pickle.dumps(tabled))
    for column, by_value in plain.slices.items():
        for value, expected in list(by_value.items())[:3]:
            found = tabled.slices[column][value]
            assert found == expected == pickle.loads(pickle.dumps(found))
            assert str(found) == str(expected)


def many_classes(rows=300):
    random = np.random.default_rng(0)
    labels = random.integers(0, len(CLASSES) - 2, rows)
    scores = random.random((rows, len(CLASSES))) + 0.6 * np.eye(len(CLASSES))[labels]
    return {"labels": np.array(CLASSES)[labels], "scores": scores / scores.sum(1, keepdims=True)}


@pytest.mark.parametrize("kind", KINDS)
def test_the_slices_of_every_task(local, kind):
    sample = sample_of(kind)
    slices = {"small": BLOCKS % 20, "large": BLOCKS % 2, "only": BLOCKS * 0}
    tabled, plain = both_ways(lambda: local.evaluate(sample.task, **sample.full_rows().plus(slices=slices)))
    assert any(column.tables for column in tabled._message.slice_tables)
    assert_alike(tabled, plain)
    assert tabled.slices["large"][0] != tabled.slices["large"][1]


@pytest.mark.parametrize("task", [eg.Binary(), eg.Binary(score_type="raw")])
def test_slices_with_undefined_metrics_and_warnings(local, task):
    random = np.random.default_rng(0)
    rows = {"labels": random.random(400) < 0.1, "scores": random.random(400), "slices": {"shop": np.arange(400) % 70}}
    tabled, plain = both_ways(lambda: local.evaluate(task, **rows))
    shops = tabled.slices["shop"].values()
    assert {shop["roc_auc"].value is None for shop in shops} == {True, False}
    assert all(shop.warnings for shop in shops)
    assert_alike(tabled, plain)


def test_recorded_slices_keep_their_range_and_error_bounds(local, model):
    random = np.random.default_rng(0)
    local.register(model, eg.Regression())
    labels, predictions = random.normal(size=(2, 30_000))
    local.record(model, labels=labels, predictions=predictions, slices={"shop": np.arange(30_000) % 3})
    tabled, plain = both_ways(lambda: local.query(model, by="shop"))
    shop = tabled.slices["shop"][1]
    assert shop.start is not None
    assert any(metric.error_bound for metric in shop.metrics.values())
    assert_alike(tabled, plain)


def test_many_classes_with_and_without_slices(local):
    assert_alike(*both_ways(lambda: local.evaluate(MANY, **many_classes())))
    slices = {"shop": np.arange(300) % 4, "only": np.zeros(300)}
    assert_alike(*both_ways(lambda: local.evaluate(MANY, **many_classes(), slices=slices)))


def test_many_classes_keep_their_curves(local):
    report = local.evaluate(MANY, **many_classes(), curves=5)
    assert len(report.classes[CLASSES[3]].curves["roc"].x) > 1


def test_many_classes_in_queries_histories_and_comparisons(local, model):
    rows = many_classes()
    local.register(model, MANY)
    assert_alike(*both_ways(lambda: local.query(model)))  # with no rows
    for version in ("old", "new"):
        local.record(model, version=version, **rows)
    scores = {"old": rows["scores"], "new": rows["scores"][::-1]}
    for call in (
        lambda: local.history(model, step="1d")[0],
        lambda: local.compare_versions(model, versions=["old", "new"]).reports["new"],
        lambda: local.compare(MANY, labels=rows["labels"], scores=scores).reports["new"],
    ):
        assert_alike(*both_ways(call))
