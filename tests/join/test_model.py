"""Random operations on every task, against the oracle. Queries and maintenance end rounds at random points."""

import random

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor.join import inbox

from ..simulation import DAY, HOUR, MIDNIGHT, MINUTE
from ..small_store import roll_up_early, small_pieces, summarise_early
from .oracle import Oracle
from .test_rules import backlog

CLASSES = {"v1": ["a", "b"], "v2": ["c", "a", "b"], "v3": ["d", "b"]}
TASKS = {
    "binary": lambda version: eg.Binary(threshold=0.25 if version == "v2" else 0.5),
    "multiclass": lambda version: eg.Multiclass(classes=CLASSES[version], k=2),
    "multilabel": lambda version: eg.Multilabel(classes=CLASSES[version][:-1]),
    "regression": lambda version: eg.Regression(),
    "ranking": lambda version: eg.Ranking(k=2),
}
DELAY = 30 * MINUTE
TIMES = [-DAY - 0.5, -0.5, 0, MIDNIGHT - 20 * DAY, MIDNIGHT - 5 * HOUR, MIDNIGHT - 1e-6, MIDNIGHT]


class Scenario:
    def __init__(self, simulation, kind, has_default, seed):
        self.simulation, self.client, self.kind, self.has_default = simulation, simulation.client, kind, has_default
        self.random, self.oracle, self.versions, self.classes, self.sent = random.Random(seed), Oracle(), [], [], []
        self.default = {"multiclass": "a", "multilabel": frozenset()}.get(kind, 0)
        # Both waits have steps of 4 seconds, so that expiry is exact.
        self.oracle.wait = 4_000
        default = {"default_label": self.default or 0, "default_after": DELAY} if has_default else {}
        self.client.register("m", TASKS[kind]("v1"), label_wait=self.oracle.wait, **default)
        self.register()

    def register(self):
        if len(self.versions) < len(CLASSES):
            self.versions.append(version := list(CLASSES)[len(self.versions)])
            self.classes = list(dict.fromkeys(self.classes + self.classes_of(version)))
            self.client.register("m", TASKS[self.kind](version), version=version)

    def classes_of(self, version):
        return CLASSES[version][:-1] if self.kind == "multilabel" else CLASSES[version]

    def change_wait(self):
        self.oracle.wait = self.random.choice([4_000, 4_900])
        self.client.register("m", TASKS[self.kind]("v1"), label_wait=self.oracle.wait)

    def wait(self):
        self.simulation.wait(
            self.random.choice([1, 3, 20 * MINUTE, 20 * MINUTE, 4_002, 3 * HOUR, 9 * DAY, -5 * MINUTE])
        )

    def maintain(self):
        # Maintenance may make expiry final, and so does any batch.
        self.record_rows(None, [{"ids": "tick", "groups": "tick", "labels": self.default}])
        self.simulation.maintain()

    def draw_outputs(self, version, form):
        choice, classes = self.random.choice, self.classes_of(version)
        if self.kind == "multiclass":
            best = self.random.sample(classes, 2)
            scores = {"scores": tuple(0.75 * (it == best[0]) + 0.25 * (it == best[1]) for it in classes)}
            return [scores, {"predictions": best[0]}, {"predictions": tuple(best), "confidences": (0.75, 0.25)}][form]
        if self.kind == "multilabel":
            name, values = ("scores", [0.25, 0.5]) if form else ("predictions", [0, 1])
            return {name: tuple(choice(values) for _ in classes)}
        if self.kind == "ranking":
            return {"scores": choice([-np.inf, 1.0, 2.0])}
        is_scored = self.kind == "binary" and form
        return {"scores": choice([0.25, 0.75])} if is_scored else {"predictions": choice([0, 1])}

    def draw_label(self, version):
        if self.kind == "multilabel":
            classes = self.classes_of(version) if version else self.classes
            return frozenset(it for it in classes if self.random.random() < 0.5)
        return self.random.choice(self.classes if self.kind == "multiclass" else [0, 1])

    def record(self):
        choice, now = self.random.choice, self.simulation.now
        version, form = choice([None, choice(self.versions)]), choice(range(3))
        has_labels, is_weighted, is_sliced = not version or choice([0, 0, 1]), choice([0, 1]), choice([0, 1])
        times = choice([None, TIMES, [now - 70, now - 10, now]])
        rows, time_of = [], {}
        for _ in range(choice([1, 3, 8])):
            row = {"ids": choice("pqrs"), "groups": choice("gh")}
            if version:
                row |= self.draw_outputs(version, form)
            if version and self.kind == "ranking":
                row |= {"weights": choice([0, 2, 2]), "zone": "n" if row["groups"] == "g" else "s"}
            elif version:
                row |= {"weights": choice([0, 1, 3])} if is_weighted else {}
                row |= {"zone": choice("ns")} if is_sliced else {}
            row |= {"labels": self.draw_label(version)} if has_labels else {}
            if times:
                row["times"] = time_of.setdefault(row["groups"], min(choice(times), now))
            rows.append(row)
        if self.kind == "ranking" and not version and choice([0, 1]):
            rows = [row | {"groups": None} for row in rows if self.oracle_after_arrival().group_of(row["ids"])]
        elif self.kind != "multilabel" or version:
            self.sent.append((version, rows))
        self.record_rows(version, rows)

    def oracle_after_arrival(self):
        self.record_rows(None, [{"ids": "tick", "groups": "tick", "labels": self.default}])
        return self.oracle

    def resend(self):
        if self.sent:
            version, rows = self.random.choice(self.sent[-6:])
            self.record_rows(version, [row for row in rows if row.get("times", 0) <= self.simulation.now])

    def record_rows(self, version, rows):
        if not rows:
            return
        oracle, now, is_ranking = self.oracle, self.simulation.now, self.kind == "ranking"
        spoilt = [rows[0] | {"ids": None, "groups": "spoilt"}] * self.random.choice([0, 0, 1])
        columns = self.columns(rows + spoilt, self.classes_of(version) if version else self.classes)
        if not (is_ranking and rows[0]["groups"]):
            del columns["groups"]
        slices = {"zone": columns.pop("zone")} if "zone" in columns else None
        if spoilt:
            with pytest.raises(eg.InvalidInput):
                self.client.record("m", version=version, slices=slices, **columns)
        self.client.record("m", version=version, slices=slices, on_invalid="skip", **columns)
        oracle.arrive(now)
        for row in rows:
            name, item = (row["groups"] or oracle.group_of(row["ids"]), row["ids"]) if is_ranking else (row["ids"], "")
            if version:
                outputs = {it: row[it] for it in row.keys() - {"ids", "groups", "labels", "times"}}
                oracle.predict(name, item, version, outputs, row.get("times"), "labels" in row)
            if "labels" in row:
                oracle.label(name, item, row["labels"], row.get("times"))

    def columns(self, rows, classes):
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        if self.kind == "multilabel" and "labels" in columns:
            columns["labels"] = [[int(it in label) for it in classes] for label in columns["labels"]]
        if "scores" in columns:
            columns["scores"] = np.array(columns["scores"], self.random.choice([np.float32, np.float64]))
        return columns

    def check(self):
        """Rows that were sent complete and without ids, to another model, must give the same report."""
        choice, now = self.random.choice, self.simulation.now
        version, zone, clock = choice(self.versions), choice([None, None, "n"]), choice(["prediction", "completion"])
        start, end = choice([(None, None), (None, None), (None, MIDNIGHT), (0, None), (now // DAY * DAY, None)])
        provisional = self.has_default and choice([False, True])
        last = min(end or np.inf, now - DELAY if self.has_default and not provisional else np.inf)
        batches = {}
        for group, (_, own, pairs) in enumerate(self.oracle.units()):
            labels = [label for _, label in pairs if label]
            times = [entry.time for entry, _ in pairs]
            is_late = clock == "completion" and not self.has_default
            time = max(times + [label.time for label in labels]) if is_late else min(times)
            if own == version and (labels or self.has_default) and (start is None or start <= time) and time < last:
                for entry, label in pairs:
                    row = entry.content | {"labels": label.content if label else self.default}
                    row |= {"groups": group} if self.kind == "ranking" else {}
                    if zone in (row.pop("zone", None), None):
                        batches.setdefault(frozenset(row), []).append(row)
        for it in self.versions:
            self.client.register("plain", TASKS[self.kind](it), version=it)
        for rows in batches.values():
            self.client.record("plain", version=version, **self.columns(rows, self.classes_of(version)))
        expected = self.client.query("plain", version=version)
        self.client.delete_model("plain")
        question = {"version": version, "clock": clock, "start": start, "end": end, "provisional": provisional}
        report = self.client.query("m", **question, slice=zone and {"zone": zone})
        assert (report.rows, report.weight) == (expected.rows, expected.weight)
        for name, metric in expected.metrics.items():
            assert report[name].value == pytest.approx(metric.value, abs=1e-9), name
        found, counts = backlog(self.client.query("m")), self.oracle.backlog(now)
        assert found[1::2] == counts[1::2] if self.has_default else found == counts


@pytest.mark.embedded
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("has_default", [False, True])
@pytest.mark.parametrize("kind", TASKS)
def test_random_operations_follow_the_rules(simulation, monkeypatch, kind, has_default, seed):
    small_pieces(monkeypatch)
    roll_up_early(monkeypatch)
    if seed % 2:
        summarise_early(monkeypatch)
        monkeypatch.setattr(inbox, "_BYTES_PER_RECORD", 256)
        monkeypatch.setattr(inbox, "WORK_BATCH_BYTES", 64)
    run = Scenario(simulation, kind, has_default, seed)
    outputs = run.draw_outputs("v1", 0) | {"zone": "n", "weights": 2}
    run.record_rows("v1", [{"ids": "first", "groups": "first"} | outputs])
    odds = {
        run.record: 20,
        run.resend: 6,
        run.wait: 5,
        run.check: 4,
        run.maintain: 3,
        run.register: 1,
        run.change_wait: 1,
    }
    for operation in run.random.choices(list(odds), list(odds.values()), k=120):
        operation()
    run.check()
