"""Small batches are stored as rows and summarised later, which changes no answer."""

import numpy as np
import pytest

import evalgauge as eg

from ..formats.sample import CLASSES, ROWS, models
from ..simulation import DAY


def raw_chunks(simulation):
    with simulation.monitor.database.read() as cursor:
        return cursor.rows("SELECT count(*) FROM parts WHERE is_raw = 1")[0][0]


def values_of(report):
    return {name: metric.value for name, metric in report.metrics.items()} | {"rows": report.rows}


@pytest.mark.parametrize("kind", models(np.random.default_rng(0)))
def test_raw_chunks_give_the_exact_report_before_and_after_they_are_summarised(simulation, kind):
    random, client, batches = np.random.default_rng(3), simulation.client, []
    for number in range(5):
        task, outputs, labels = models(random)[kind]
        batch = {"labels": labels, **outputs, "weights": np.full(ROWS, 1 + number % 2)}
        if number == 2:
            batch = {name: it.astype(np.float32) if it.dtype == float else it for name, it in batch.items()}
        client.register("m", task)
        client.record("m", **batch | ({} if number % 2 else {"weights": None}))
        # Every batch has the same group numbers, and yet its own groups.
        batches.append(batch | ({"groups": batch["groups"] + 100 * number} if "groups" in batch else {}))
    whole = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    exact = pytest.approx(values_of(client.evaluate(task, **whole)))

    assert (raw_chunks(simulation), values_of(client.query("m"))) == (5, exact)
    simulation.maintain()
    assert (raw_chunks(simulation), simulation.count("parts"), values_of(client.query("m"))) == (0, 1, exact)


@pytest.mark.parametrize("kind", models(np.random.default_rng(0)))
def test_slices_are_stored_raw_too(simulation, kind):
    task, outputs, labels = models(np.random.default_rng(3))[kind]
    batch = {"labels": labels, **outputs, "slices": {"shop": outputs.get("groups", np.arange(ROWS)) % 3}}
    simulation.client.register("m", task)
    simulation.client.record("m", **batch)

    def by_shop(report):
        return [values_of(report.slices["shop"][shop]) for shop in range(3)]

    exact = list(map(pytest.approx, by_shop(simulation.client.evaluate(task, **batch))))
    assert (raw_chunks(simulation), by_shop(simulation.client.query("m", by="shop"))) == (4, exact)
    simulation.maintain()
    assert (raw_chunks(simulation), by_shop(simulation.client.query("m", by="shop"))) == (0, exact)


def test_a_raw_chunk_keeps_the_task_that_its_rows_were_sent_under(simulation):
    client = simulation.client
    client.register("m", eg.Binary())
    client.record("m", version="v1", labels=[1, 1, 1], scores=[0.6] * 3)
    client.register("m", eg.Binary(threshold=0.7), version="v1")
    client.record("m", version="v1", labels=[1], scores=[0.6])
    assert (raw_chunks(simulation), client.query("m")["recall"].value) == (2, 0.75)


@pytest.mark.parametrize(
    ("task", "rows", "output", "age"),
    [
        (eg.Binary(), 20_000, "scores", 0),
        (eg.Binary(), 3_000, "predictions", 0),
        (eg.Multiclass(classes=[*CLASSES, *range(500)]), 10, "predictions", 0),
        (eg.Binary(), 10, "scores", DAY),
    ],
    ids=["large", "only counted", "few of many classes", "old"],
)
def test_rows_are_summarised_at_once_where_keeping_them_would_not_pay(simulation, task, rows, output, age):
    simulation.client.register("m", task)
    simulation.client.record("m", labels=np.ones(rows), times=simulation.now - age, **{output: np.ones(rows)})
    assert (simulation.count("parts"), raw_chunks(simulation)) == (1, 0)
