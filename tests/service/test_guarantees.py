"""Durability, retries, atomic batches and freshness, tested on a server process."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest

import evalgauge as eg

from ..programs import require_program
from ..servers import COMMAND, Server, eventually

ROWS = {"labels": [0, 1, 1, 0], "scores": [0.1, 0.9, 0.4, 0.6]}


def test_acknowledged_batches_survive_kill_9(own_server):
    def send_until_it_fails(sender):
        with own_server.client(timeout=1) as client:
            for number in count():
                try:
                    client.record("m", **ROWS, batch_id=f"{sender}-{number}")
                except (eg.Unavailable, eg.DeadlineExceeded) as error:
                    return number, error.batch_id

    with own_server.client() as client, ThreadPoolExecutor(4) as pool:
        client.register("m", eg.Binary())
        senders = pool.map(send_until_it_fails, range(4))
        try:
            eventually(lambda: client.query("m").rows > 400)
        finally:
            own_server.kill()
        acknowledged, in_doubt = zip(*senders, strict=True)

    with own_server.start().client(timeout=30) as client:
        assert 4 * sum(acknowledged) <= client.query("m").rows <= 4 * (sum(acknowledged) + 4)
        for batch_id in in_doubt:
            client.record("m", **ROWS, batch_id=batch_id)
        assert client.query("m").rows == 4 * (sum(acknowledged) + 4)


@pytest.mark.embedded
@pytest.mark.parametrize("ids", [None, [1, 2, 3, 4]])
def test_a_batch_is_synced_to_disk_before_its_answer_is_sent(tmp_path, ids):
    """kill -9 leaves the system's cache whole, so only the calls show that a power cut would lose nothing."""
    trace, marker = tmp_path / "trace", "no-class"
    calls = "trace=pwrite64,fsync,fdatasync,sendmsg"
    # With -D the server stays our own child, and the tracer ends with it.
    strace = [require_program("strace"), "-Dfy", "--seccomp-bpf", "-s", "8192", "-e", calls, "-o", str(trace)]
    with Server(tmp_path, command=[*strace, *COMMAND]) as server, server.client() as client:
        client.register("m", eg.Binary())
        # The answer quotes the bad value, which makes it known in the trace.
        client.record("m", ids=ids, labels=["0", "1", "1", marker], scores=ROWS["scores"], on_invalid="skip")
        eventually(lambda: re.search(f"sendmsg.*{marker}", trace.read_text()))
    text = trace.read_text()
    written = re.search(rf"pwrite64\(\d+<[^>]*-wal>.*{marker}", text).end()
    answered = re.search(f"sendmsg.*{marker}", text).start()
    assert re.search(r"f(data)?sync\(\d+<[^>]*-wal>(\) += 0|(?s:.*)sync resumed>\) += 0)", text[written:answered])


def test_a_retry_counts_once_even_after_a_restart(own_server):
    batch = {"labels": [0, 1, 1], "scores": [0.1, 0.9, 7], "on_invalid": "skip", "batch_id": "b"}
    with own_server.client(timeout=30) as client, ThreadPoolExecutor(8) as pool:
        client.register("m", eg.Binary())
        (first,) = set(pool.map(lambda _: client.record("m", **batch), range(16)))
        assert (first.rows, first.skipped_rows) == (2, 1)
        own_server.kill()
        own_server.start()
        assert client.record("m", **batch) == first
        assert client.query("m").rows == 2


@pytest.mark.parametrize(
    "change",
    [{"labels": [0, 1, 1, 1]}, {"version": "v2"}, {"weights": [1, 1, 1, 2]}, {"slices": {"c": list("abab")}}],
    ids=lambda change: next(iter(change)),
)
def test_a_batch_id_with_other_content_is_refused(remote, model, change):
    remote.register(model, eg.Binary())
    remote.record(model, **ROWS, batch_id="b")
    before = remote.get_model(model)
    with pytest.raises(eg.Conflict, match="'b' was already used for other content"):
        remote.record(model, **ROWS | change, batch_id="b")
    assert (remote.query(model).rows, remote.get_model(model)) == (4, before)


def test_batch_ids_belong_to_one_model_and_a_refusal_does_not_use_one_up(remote, model):
    for name in (model, f"{model}-2"):
        remote.register(name, eg.Binary())
        with pytest.raises(eg.InvalidInput):
            remote.record(name, labels=[5], scores=[0.5], batch_id="b")
        remote.record(name, **ROWS, batch_id="b")
        assert remote.query(name).rows == 4


def test_a_batch_is_all_or_nothing_unless_told_to_skip(server, remote, model):
    remote.register(model, eg.Binary())
    batch = {"labels": [0, 1, 1, 0, 1], "scores": [0.1, 0.9, np.nan, 0.2, np.nan]}
    with pytest.raises(eg.InvalidInput, match="row 2; 2 bad rows") as refusal:
        remote.record(model, **batch)
    assert (refusal.value.column, refusal.value.first_row, refusal.value.rows) == ("scores", 2, 2)
    assert remote.query(model).rows == 0

    receipt = remote.record(model, **batch, on_invalid="skip")
    assert (receipt.rows, receipt.skipped_rows, receipt.faults[0].first_row) == (3, 2, 2)
    report = remote.query(model)
    assert (report.rows, report["accuracy"].value) == (3, 1)
    assert "ROWS_LEFT_OUT" in [warning.code for warning in report.warnings]
    eventually(lambda: server.gauge("evalgauge_warning", model=model, window="5m", code="ROWS_LEFT_OUT"), 10)


def test_a_query_sees_every_batch_acknowledged_before_it_and_gauges_follow(server, remote, model):
    remote.register(model, eg.Binary())
    acknowledged = []

    def send_and_look(number):
        ids = [f"{number}-{row}" for row in range(4)] if number % 2 else None
        acknowledged.append(remote.record(model, **ROWS, ids=ids))
        at_least = 4 * len(acknowledged)
        rows = remote.query(model, window="1h").rows
        assert rows >= at_least
        assert rows % 4 == 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send_and_look, range(120)))
    eventually(lambda: server.gauge("evalgauge_rows", model=model, window="1h") == 480, 10)
    assert server.gauge("evalgauge_roc_auc", model=model, window="1h") == pytest.approx(0.75)


def _binary(random, rows):
    labels = random.random(rows) < 0.3
    return eg.Binary(), {"labels": labels, "scores": random.beta(2 + labels, 3)}


def _multiclass(random, rows):
    scores = random.dirichlet([1, 2, 3], rows)
    labels = (scores + random.random((rows, 3))).argmax(axis=1)
    return eg.Multiclass(classes=[0, 1, 2]), {"labels": labels, "scores": scores}


def _regression(random, rows):
    labels = random.normal(1e6, 10, rows)
    return eg.Regression(), {"labels": labels, "predictions": random.normal(labels, 3)}


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("make", [_binary, _multiclass, _regression])
def test_splitting_does_not_matter(remote, model, make, rows):
    random = np.random.default_rng(5)
    task, columns = make(random, rows)
    columns["weights"] = random.integers(0, 4, rows)
    whole = remote.evaluate(task, **columns)

    def send(index):
        remote.record(model, **{name: column[index] for name, column in columns.items()})

    remote.register(model, task)
    cuts = np.sort(random.choice(np.arange(1, rows // 2), 30, replace=False))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, np.split(random.permutation(rows), cuts)))
    split = remote.query(model)
    assert (split.rows, split.weight) == (whole.rows, whole.weight)
    assert split.to_dict()["confusion"] == whole.to_dict()["confusion"]
    for name, exact in whole.metrics.items():
        assert split[name].value == pytest.approx(exact.value, abs=(split[name].error_bound or 0) + 1e-9), name


def test_undefined_is_not_zero(server, remote, model):
    remote.register(model, eg.Binary())
    remote.record(model, labels=[0, 0, 0, 0], scores=[0.1, 0.2, 0.7, 0.4])
    auc = remote.query(model)["roc_auc"]
    assert auc.value is None
    assert auc.reason
    assert eventually(lambda: server.gauge("evalgauge_accuracy", model=model, window="5m"), 10) == 0.75
    assert server.gauge("evalgauge_brier", model=model, window="5m") == pytest.approx(0.175)
    assert not [sample for sample in server.samples(model=model) if "roc_auc" in sample.name]


def test_an_empty_window_exports_zero_rows_and_no_quality(server, remote, model):
    remote.register(model, eg.Binary())
    created = remote.get_model(model).create_time.timestamp()
    remote.record(model, **ROWS, times=created - 1_800)
    assert eventually(lambda: server.gauge("evalgauge_f1", model=model, window="1h"), 10) == 0.5
    empty = {sample.name: sample.value for sample in server.samples(model=model, window="5m")}
    assert {"evalgauge_rows", "evalgauge_model_rows"} <= empty.keys()
    assert all(name.endswith(("_rows", "_weight", "_predictions")) and value == 0 for name, value in empty.items()), (
        empty
    )
    report = remote.query(model, window="5m")
    assert report.rows == 0
    assert all(metric.value is None and metric.reason for metric in report.metrics.values())


def test_logits_are_never_guessed(remote, model):
    remote.register(model, eg.Binary())
    with pytest.raises(eg.InvalidInput, match="logit"):
        remote.record(model, labels=[0, 0], scores=[-2, 0.1])
    logits = f"{model}-logits"
    remote.register(logits, eg.Binary(score_type="logit"))
    remote.record(logits, labels=[0, 0], scores=[-2, 0.1])
    remote.record(logits, labels=[1, 1], scores=[0.3, 0.4])
    report = remote.query(logits)
    assert [report[name].value for name in ("roc_auc", "accuracy")] == [1, 0.75]
    assert report["log_loss"].value == pytest.approx(0.484674, abs=1e-6)


def test_the_order_of_score_columns_is_never_guessed(remote, model):
    classes, scores = ["low", "mid", "high"], [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]]
    with pytest.raises(eg.InvalidInput, match="classes"):
        remote.evaluate(eg.Multiclass(), labels=classes, scores=scores)
    remote.register(model, eg.Multiclass(classes=classes))
    remote.record(model, labels=classes, scores=scores)
    assert remote.query(model)["log_loss"].value == pytest.approx(0.363548, abs=1e-6)


def test_the_task_is_never_guessed(remote, model):
    with pytest.raises(eg.NotFound, match=model):
        remote.record(model, **ROWS)
    with pytest.raises(eg.InvalidInput, match="positive"):
        remote.evaluate(eg.Binary(), labels=["fraud", "ok"], scores=[0.9, 0.1])
    remote.register(model, eg.Regression())
    remote.record(model, labels=[0, 1, 1], predictions=[0, 1, 0])
    assert remote.query(model).task == "regression"
