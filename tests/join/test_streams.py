"""Shuffled, resent and corrected streams give the report of the clean data, for every task."""

import numpy as np
import pytest
from sklearn import metrics

import evalgauge as eg

from ..simulation import DAY, HOUR, MINUTE
from ..small_store import roll_up_early, small_pieces, summarise_early

CLASSES = ["cat", "dog", "eel"]
ROWS = 600
TASKS = {
    "binary": eg.Binary(),
    "multiclass": eg.Multiclass(classes=CLASSES, k=2),
    "multilabel": eg.Multilabel(classes=CLASSES),
    "regression": eg.Regression(),
    "ranking": eg.Ranking(k=3),
}


@pytest.fixture(autouse=True)
def small_store(monkeypatch):
    small_pieces(monkeypatch)
    summarise_early(monkeypatch)
    roll_up_early(monkeypatch, least_cost=2**17)


def draw_labels(kind, rng):
    return {
        "binary": lambda: rng.integers(0, 2, ROWS),
        "multiclass": lambda: rng.choice(CLASSES, ROWS),
        "multilabel": lambda: rng.integers(0, 2, (ROWS, 3)),
        "regression": lambda: rng.normal(size=ROWS),
        "ranking": lambda: rng.integers(0, 3, ROWS),
    }[kind]()


def draw_outputs(kind, rng, shared):
    """`shared` numbers the rows that must have one weight and slice."""
    shape = (ROWS, 3) if kind in ("multiclass", "multilabel") else ROWS
    values = rng.dirichlet(np.ones(3), ROWS) if kind == "multiclass" else rng.random(shape).round(2)
    outputs = {"predictions" if kind == "regression" else "scores": values}
    return outputs | {"weights": rng.integers(0, 4, ROWS)[shared]} | ({"groups": shared} if kind == "ranking" else {})


def rows_of(columns, index):
    return {name: values[index] for name, values in columns.items()}


def assert_same(report, expected):
    assert report.rows == expected.rows
    for name, metric in expected.metrics.items():
        assert report[name].value == pytest.approx(metric.value, abs=1e-9), name


@pytest.mark.parametrize("kind", TASKS)
def test_any_order_of_resends_and_corrections_gives_the_clean_report(simulation, kind, store):
    seed = {"embedded": 1, "postgres": 2}[store]
    rng, client, task = np.random.default_rng(seed), simulation.client, TASKS[kind]
    client.register("m", task)
    shared = rng.integers(0, ROWS // 6, ROWS) if kind == "ranking" else np.arange(ROWS)
    ages = rng.choice([MINUTE, 5 * HOUR, 20 * DAY], ROWS) + rng.integers(0, 200, ROWS)
    ids, times, zones = np.arange(ROWS), simulation.now - ages[shared], rng.choice(["n", "s"], ROWS)[shared]
    outputs = {version: draw_outputs(kind, rng, shared) for version in ("live", "shadow")}
    labels, wrong_labels = draw_labels(kind, rng), draw_labels(kind, rng)
    has_label = rng.random(ROWS) < 0.8
    label_times = np.minimum(times + rng.choice([1, 3 * HOUR, 15 * DAY], ROWS), simulation.now)

    def predict(version, rows, **replaced):
        columns = rows_of(outputs[version] | {"ids": ids, "times": times} | replaced, rows)
        client.record("m", version=version, slices={"zone": zones[rows]}, **columns)

    def label(rows, values, at):
        rows = rows[has_label[rows]]
        groups = {"groups": shared[rows]} if kind == "ranking" and rng.random() < 0.5 else {}
        client.record("m", ids=ids[rows].astype(str), labels=values[rows], times=at[rows], **groups)

    def pieces(count):
        return np.array_split(rng.permutation(ROWS), count)

    stale = {name: values for name, values in draw_outputs(kind, rng, shared).items() if name != "weights"}
    sends = [(predict, (version, rows), {}) for version in outputs for rows in pieces(8) + pieces(8)[:3]]
    sends += [(predict, ("live", rows), stale | {"times": times - HOUR}) for rows in pieces(8)[:2]]
    sends += [(label, (rows, labels, label_times), {}) for rows in pieces(8) + pieces(8)[:3]]
    sends += [(label, (rows, wrong_labels, label_times - 10), {}) for rows in pieces(8)[:3]]
    for position in rng.permutation(len(sends)):
        send, arguments, replaced = sends[position]
        send(*arguments, **replaced)
        if rng.random() < 0.7:
            simulation.wait(rng.choice([1, 20 * MINUTE]))
            simulation.maintain()

    scored = np.isin(shared, shared[has_label])
    if kind == "ranking":
        labels = labels * has_label

    def expected(version, rows):
        return client.evaluate(task, labels=labels[rows], **rows_of(outputs[version], rows))

    for version in outputs:
        for clock in ("prediction", "completion"):
            assert_same(client.query("m", version=version, clock=clock), expected(version, scored))
        assert_same(client.query("m", version=version, slice={"zone": "n"}), expected(version, scored & (zones == "n")))
        old = times < simulation.now - 10 * DAY
        assert_same(client.query("m", version=version, end=simulation.now - 10 * DAY), expected(version, scored & old))
        labelling = client.query("m", version=version).labelling
        assert labelling.predictions == np.count_nonzero(outputs[version]["weights"])
        assert (labelling.waiting_predictions, labelling.unmatched_labels) == (np.count_nonzero(~scored), 0)

    # Once the ids have expired, only summaries are left, and they say the same.
    simulation.wait(101 * DAY)
    simulation.maintain()
    assert_same(client.query("m", version="live"), expected("live", scored))
    assert client.query("m").labelling.expired_predictions == 2 * np.count_nonzero(~scored)
    assert [simulation.count(table) for table in ("runs", "filter_pages", "entry_pages", "inbox")] == [0] * 4
    assert simulation.count("chunks")


def test_a_messy_stream_with_the_server_killed_midway_gives_scikit_learns_values(own_server):
    rng, size = np.random.default_rng(0), 3_000
    labels = rng.integers(0, 2, size)
    scores = (0.3 * labels + 0.7 * rng.random(size)).round(3)
    ids = np.array([f"request-{number}" for number in range(size)])
    with own_server.client(timeout=30) as client:
        now = client.register("m", eg.Binary()).create_time.timestamp()

        def pieces(**columns):
            return [rows_of(columns | {"ids": ids}, rows) for rows in np.array_split(rng.permutation(size), 20)]

        sends = pieces(scores=scores) + pieces(scores=scores)[:8]
        sends += pieces(labels=labels, times=np.full(size, now)) + pieces(labels=labels, times=np.full(size, now))[:8]
        sends += pieces(labels=1 - labels, times=np.full(size, now - 60))[:8]
        for step, position in enumerate(rng.permutation(len(sends))):
            client.record("m", **sends[position])
            if step % 7 == 0:
                client.query("m")
            if step in (20, 40):
                own_server.kill()
                own_server.start()
        report = client.query("m", curves=10_000)

    assert report.rows == size
    assert report.confusion.matrix.tolist() == metrics.confusion_matrix(labels, scores >= 0.5).tolist()
    assert report["roc_auc"].value == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-9)
    assert report["log_loss"].value == pytest.approx(metrics.log_loss(labels, scores), abs=1e-9)
    assert report.curves["roc"].y == pytest.approx(metrics.roc_curve(labels, scores, drop_intermediate=False)[1])
