import asyncio
import json
import pickle

import grpc
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evalgauge as eg
from evalgauge.v1 import analysis_pb2, service_pb2_grpc

from . import cases

LABELS = [0, 1, 1, 0]
SCORES = [0.1, 0.8, 0.4, 0.5]


def graded(rows=2000, **skills):
    random = np.random.default_rng(0)
    labels = random.normal(size=rows)
    predictions = {name: labels + spread * random.normal(size=rows) for name, spread in skills.items()}
    return {"labels": labels, "predictions": predictions}


@pytest.mark.parametrize("make", cases.EVERY_TASK)
def test_reports_are_those_of_evaluate_here_and_over_grpc(client, server, make):
    task, columns = make(np.random.default_rng(0), 100)
    result = client.compare(task, **columns, curves=5)
    assert result.reports["b"] == client.evaluate(task, **cases.of_candidate(columns, "b"), curves=5)
    with server.client() as remote:
        assert remote.compare(task, **columns, curves=5).to_dict() == result.to_dict()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["verdict"] == result.verdict
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_million_rows_stream(client, server):
    task, columns = cases.binary(np.random.default_rng(0), 1_000_000)

    async def remotely():
        async with eg.AsyncClient(server.address) as remote:
            return await remote.compare(task, **columns)

    assert asyncio.run(remotely()).differences == client.compare(task, **columns).differences
    assert server.gauge("evalgauge_requests_total", method="CompareStream", code="OK") >= 1


def test_a_difference_is_a_minus_b_either_way_round(client):
    result = client.compare(eg.Regression(), **graded(good=1, bad=2))
    there, back = result.difference("mae", "good", "bad"), result.difference("mae", "bad", "good")
    assert there.low < there.value < there.high < 0
    assert (back.value, back.low, back.high, back.better) == (-there.value, -there.high, -there.low, "good")
    assert (result.metric, result.winner, result.higher_is_better) == ("rmse", "good", False)
    assert result.verdict.startswith("'good' is better than 'bad' on rmse")
    with pytest.raises(KeyError, match="there are: 'good', 'bad'"):
        result.difference("mae", "good", "ugly")


def test_a_leader_wins_only_if_it_beats_all_the_others(client):
    result = client.compare(eg.Regression(), **graded(a=1, b=1, c=2))
    assert result.winner is None
    assert result.leader in "ab"
    assert "do not tell" in result.verdict
    assert result.verdict.endswith("is better than 'c'.")


def test_a_model_does_not_differ_from_itself(client):
    result = client.compare(eg.Binary(), labels=LABELS * 3, scores=pd.DataFrame({"a": SCORES * 3, "b[1]": SCORES * 3}))
    assert list(result.reports) == ["a", "b[1]"]
    assert {(each.value, each.p_value) for each in result.differences} == {(0, 1)}


def test_a_handful_of_rows_proves_nothing(client):
    for labels in ([0, 1], LABELS):
        result = client.compare(eg.Binary(), labels=labels, scores={"right": labels, "wrong": np.subtract(1, labels)})
        assert result.difference("roc_auc", "right", "wrong").value == 1
        assert not [each for each in result.differences if each.better]
    assert client.compare(eg.Regression(), labels=[1], predictions={"a": [1], "b": [3]}).winner is None


def test_what_one_candidate_lacks_is_undefined(client):
    result = client.compare(eg.Binary(), labels=LABELS, scores={"a": SCORES}, predictions={"rule": [0, 1, 1, 1]})
    assert result.metric == "balanced_accuracy"
    found = result.difference("roc_auc", "a", "rule")
    assert (found.value, found.p_value, found.reason) == (None, None, "for 'rule', it needs scores")


def test_candidates_may_predict_different_classes(client):
    result = client.compare(eg.Multiclass(), labels=list("xxyy"), predictions={"a": list("xayy"), "b": list("xzzy")})
    assert list(result.reports["a"].classes) == list(result.reports["b"].classes)
    assert result.difference("accuracy", "a", "b").value == 0.25


def test_rows_of_weight_0_are_absent(client):
    task, columns = cases.binary(np.random.default_rng(0), 100)
    half = {"labels": columns["labels"][:50], "scores": {name: own[:50] for name, own in columns["scores"].items()}}
    weighted = client.compare(task, **columns, weights=np.arange(100) < 50).differences
    assert [each.p_value for each in weighted] == pytest.approx(
        [d.p_value for d in client.compare(task, **half).differences]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": {"a": SCORES}}, "at least 2 candidates"),
        ({"scores": SCORES}, "one for each candidate"),
        ({"scores": {1: SCORES, "1": SCORES}}, "repeated"),
        ({"scores": {"a": SCORES, "": SCORES}}, "name is empty"),
        ({"scores": {"a": SCORES, "b": SCORES[:3]}}, "candidate 'b': the columns differ in length"),
        ({"scores": {"a": SCORES, "b": [0, 1, np.nan, 0]}}, r"candidate 'b': scores: a value is missing.*row 2"),
        ({"scores": {"a": SCORES, "b": SCORES}, "metric": "auc"}, "choose from accuracy"),
        ({"scores": {"a": SCORES, "b": SCORES}, "weights": [0] * 4}, "every row has the weight 0"),
        ({"scores": dict.fromkeys(range(21), SCORES)}, "over the limit of 20"),
    ],
)
def test_bad_input_is_refused_by_name(client, server, arguments, message):
    with server.client() as remote:
        for each in (client, remote):
            with pytest.raises((eg.InvalidInput, eg.LimitExceeded), match=message):
                each.compare(eg.Binary(), labels=LABELS, **arguments)


def test_the_plain_stubs_can_compare(server):
    def compare(*candidates):
        batch = {"labels": {"integers": LABELS}, "candidates": candidates}
        return stub.Compare(analysis_pb2.CompareRequest(task={"binary": {}}, batch=batch)).comparison

    a, b = {"name": "a", "scores": {"doubles": SCORES}}, {"name": "b", "scores": {"doubles": LABELS}}
    with grpc.insecure_channel(server.address) as channel:
        stub = service_pb2_grpc.EvalGaugeServiceStub(channel)
        assert compare(a, b).leader == "b"
        with pytest.raises(grpc.RpcError, match="listed twice"):
            compare(a, b, a)
        with pytest.raises(grpc.RpcError, match="neither scores nor predictions"):
            compare(a, b, {"name": "c"})


def test_recorded_versions_are_compared_over_a_range(server, model):
    columns = graded(old=1.2, new=1)
    with server.client() as client:
        client.register(model, eg.Regression())
        for version in ("old", "new"):
            client.record(model, version=version, **cases.of_candidate(columns, version))
        client.record(model, version="new", labels=[0] * 500, predictions=[9] * 500, times="2020-01-01")

        result = client.compare_versions(model, versions=["old", "new"], window="1h")
        assert (result.winner, result.difference("mae", "old", "new").test) == ("new", "unpaired")
        assert "not paired" in result.verdict
        assert result.reports["new"].rows == 2000
        assert client.compare_versions(model, versions=["old", "new"]).winner == "old"
        assert "no rows" in client.compare_versions(model, versions=["old", "new"], end="2021-01-01").verdict
        with pytest.raises(eg.NotFound, match="no version 'v9'"):
            client.compare_versions(model, versions=["old", "v9"])


def test_the_unpaired_test_is_close_to_welchs(client):
    random = np.random.default_rng(0)
    errors = {"champion": random.normal(0, 1, 9000), "challenger": random.normal(0, 1.05, 1000)}
    client.register("m", eg.Regression())
    for version, own in errors.items():
        client.record("m", version=version, labels=0 * own, predictions=own)
    found = client.compare_versions("m", versions=errors).difference("mae", *errors)
    assert found.p_value == pytest.approx(stats.ttest_ind(*map(abs, errors.values()), equal_var=False).pvalue, abs=0.02)
