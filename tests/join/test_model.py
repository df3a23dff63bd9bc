"""Random operations on every task, against the oracle.

Two replicas share the store. Their maintenance jobs advance a few steps at a time between batches and queries, and some
are dropped or fail midway.
"""

import random
from collections import Counter

import numpy as np
import pytest

import evalgauge as eg
from evalgauge_service.monitor import Monitor
from evalgauge_service.monitor.join import inbox
from evalgauge_service.store import StoreUnavailable, Superseded

from ..gauges.support import gauges_in, metric_gauges
from ..simulation import DAY, HOUR, MIDNIGHT, MINUTE, WINDOWS, Simulation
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
DELAY, RETENTION = 30 * MINUTE, 15 * DAY
TIMES = [-DAY - 0.5, -0.5, 0, MIDNIGHT - 20 * DAY, MIDNIGHT - 5 * HOUR, MIDNIGHT - 1e-6, MIDNIGHT]


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def values_of(metrics):
    return {name: metric.value for name, metric in metrics.items()}


class Scenario:
    """Sends the same operations to the service and to the oracle."""

    def __init__(self, simulation, kind, has_default, retention, seed):
        self.simulation, self.client, self.kind, self.has_default = simulation, simulation.client, kind, has_default
        self.random, self.oracle, self.versions, self.classes, self.sent = random.Random(seed), Oracle(), [], [], []
        self.retention, self.jobs, self.writes_until_failure = retention, [], None
        database = simulation.monitor.database
        self.replicas = [simulation.monitor, Monitor(database, simulation.monitor.clock, retention=retention)]
        self.write, database.write = database.write, self.unreliable_write
        self.default = {"multiclass": "a", "multilabel": frozenset()}.get(kind, 0)
        # Both waits have steps of 4 seconds, so that expiry is exact.
        self.oracle.wait = 4_000
        default = {"default_label": self.default or 0, "default_after": DELAY} if has_default else {}
        self.client.register("m", TASKS[kind]("v1"), label_wait=self.oracle.wait, **default)
        self.register()
        outputs = self.draw_outputs("v1", 0) | {"zone": "n", "weights": 2}
        self.record_rows("v1", [{"ids": "first", "groups": "first"} | outputs])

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

    def switch_replica(self):
        self.simulation.monitor = self.random.choice(self.replicas)

    def make_expiry_final(self):
        """Maintenance may do so, and any batch does."""
        if self.oracle.time < self.simulation.now:
            self.record_rows(None, [{"ids": "tick", "groups": "tick", "labels": self.default}])

    def maintain(self):
        self.make_expiry_final()
        self.simulation.maintain()

    def advance_job(self):
        self.make_expiry_final()
        choice, maintenance = self.random.choice, self.simulation.monitor.maintenance
        if len(self.jobs) < 3:
            steps = choice([maintenance._keep_up, maintenance._compact_index, *[maintenance._sweep_fully] * 3])
            self.jobs.append(maintenance._steps("m", steps))
        job = self.jobs.pop(self.random.randrange(len(self.jobs)))
        self.writes_until_failure = choice([None] * 9 + [self.random.randrange(4)])
        try:
            for _ in range(choice([1, 2, 5, 12, 30])):
                next(job)
            if self.random.random() < 0.9:
                self.jobs.append(job)
        except (StopIteration, Superseded, StoreUnavailable):
            pass
        self.writes_until_failure = None

    def unreliable_write(self, work):
        """A write that fails may still have committed."""
        if self.writes_until_failure == 0:
            if self.random.choice([False, True]):
                self.write(work)
            raise StoreUnavailable("the connection was lost")
        if self.writes_until_failure:
            self.writes_until_failure -= 1
        return self.write(work)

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

    def draw_rows(self, version, has_labels):
        choice, now = self.random.choice, self.simulation.now
        form, is_weighted, is_sliced = choice(range(3)), choice([0, 1]), choice([0, 1])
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
        return rows

    def record(self):
        choice = self.random.choice
        version = choice([None, choice(self.versions)])
        rows = self.draw_rows(version, has_labels=not version or choice([0, 0, 1]))
        if self.kind == "ranking" and not version and choice([0, 1]):
            self.make_expiry_final()
            rows = [row | {"groups": None} for row in rows if self.oracle.group_of(row["ids"])]
        elif self.kind != "multilabel" or version:
            self.sent.append((version, rows))
        self.record_rows(version, rows)

    def record_without_ids(self):
        # Such a batch goes through the join only if the model has a default label.
        self.make_expiry_final()
        version, is_ranking = self.random.choice(self.versions), self.kind == "ranking"
        rows = self.draw_rows(version, has_labels=self.has_default or self.random.choice([0, 1]))
        rows = [without(row, "ids") | {"weights": 2} if is_ranking else without(row, "ids", "groups") for row in rows]
        self.client.record("m", version=version, **self.columns(rows, self.classes_of(version)))
        last_arrival = self.oracle.last_arrival
        self.oracle.arrive(self.simulation.now)
        if not self.has_default:
            self.oracle.last_arrival = last_arrival
        units = {}
        for number, row in enumerate(rows):
            units.setdefault(row.get("groups", number), []).append(row)
        for unit in units.values():
            members = [(without(row, "groups", "labels", "times"), row.get("labels")) for row in unit]
            self.oracle.add_final(version, members, unit[0].get("times"))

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
        if spoilt:
            with pytest.raises(eg.InvalidInput):
                self.client.record("m", version=version, **columns)
        self.client.record("m", version=version, on_invalid="skip", **columns)
        oracle.arrive(now)
        for row in rows:
            name, item = (row["groups"] or oracle.group_of(row["ids"]), row["ids"]) if is_ranking else (row["ids"], "")
            if version:
                outputs = without(row, "ids", "groups", "labels", "times")
                oracle.predict(name, item, version, outputs, row.get("times"), "labels" in row)
            if "labels" in row:
                oracle.label(name, item, row["labels"], row.get("times"))

    def columns(self, rows, classes):
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        if self.kind == "multilabel" and "labels" in columns:
            columns["labels"] = [[int(it in label) for it in classes] for label in columns["labels"]]
        if "scores" in columns:
            columns["scores"] = np.array(columns["scores"], self.random.choice([np.float32, np.float64]))
        if "zone" in columns:
            columns["slices"] = {"zone": columns.pop("zone")}
        return columns


class Checks:
    """Compares the service's answers with the oracle's rows. `plain` is a client with a store of its own."""

    def __init__(self, run, plain):
        self.run, self.plain, self.random, self.client = run, plain, run.random, run.client
        self.questions, self.reference = [], None

    def set_reference(self):
        run = self.run
        rows = [run.draw_outputs("v1", 0) | {"labels": run.draw_label("v1")} for _ in range(12)]
        self.reference = run.columns(rows, run.classes_of("v1"))
        self.reference |= {"groups": np.arange(12) // 4} if run.kind == "ranking" else {}
        self.client.set_reference("m", version="v1", **self.reference)

    def draw_question(self):
        """Mostly one that was asked before, so that a cached summary has to be brought up to date."""
        choice, run = self.random.choice, self.run
        if len(self.questions) < 3 or self.random.random() < 0.2:
            today, window = run.simulation.now // DAY * DAY, choice(list(WINDOWS))
            span = choice([{}, {}, {"end": MIDNIGHT}, {"start": 0}, {"start": today}, {"window": window}])
            question = {"version": choice([None, *run.versions]), "clock": choice(["prediction", "completion"])}
            question |= {"provisional": run.has_default and choice([False, True])}
            self.questions.append(question | span | choice([{}, {"by": "zone"}, {"slice": {"zone": "n"}}]))
        return choice(self.questions[-4:])

    def scored(self, question, report):
        run = self.run
        rows = run.oracle.scored(question["clock"], run.has_default, run.default)
        cutoff = run.simulation.now - DELAY if self.is_held_back(question) else np.inf
        return [row for row in self.selected(rows, question, report) if row.time < cutoff]

    def is_held_back(self, question):
        return self.run.has_default and not question.get("provisional")

    def selected(self, rows, question, report):
        """A range may be widened to whole buckets, and the report says how far."""
        run, now, start, end = self.run, self.run.simulation.now, question.get("start"), question.get("end")
        if "window" in question:
            start = now - WINDOWS[question["window"]] - DELAY * self.is_held_back(question)
        first, last = (now - run.retention) // DAY * DAY if run.retention else -np.inf, np.inf
        if start is not None:
            assert start - DAY - DELAY < report.start.timestamp() <= start
            first = max(first, report.start.timestamp())
        if end is not None:
            last = end
        zone = question.get("slice", {}).get("zone")
        rows = (row for row in rows if question["version"] in (None, row.version) and first <= row.time < last)
        return [row for row in rows if zone in (None, row.outputs.get("zone"))]

    def counts(self, question=None):
        question, run = question or self.draw_question(), self.run
        report = self.client.query("m", **question)
        rows = self.scored(question, report)
        assert report.rows == len(rows), question
        if "by" in question:
            zones = Counter(row.outputs["zone"] for row in rows if "zone" in row.outputs)
            assert {zone: it.rows for zone, it in report.slices.get("zone", {}).items()} == zones, question
        if "slice" not in question and not self.is_held_back(question):
            predicted = len(self.selected(run.oracle.predictions(), question, report))
            assert report.labelling.predictions == predicted, question
            if question["clock"] == "prediction" and predicted and not run.has_default:
                labelled = sum(row.is_predicted for row in rows)
                assert report.labelling.coverage == pytest.approx(min(labelled / predicted, 1)), question
        if "slice" not in question and not question["version"]:
            found, counts = backlog(report), run.oracle.backlog(run.simulation.now)
            assert found[1::2] == counts[1::2] if run.has_default else found == counts
        return report, rows

    def metrics(self):
        """The same rows, sent without ids or times to an empty store, must give the same report."""
        question, run = self.draw_question(), self.run
        report, rows = self.counts(question)
        # Drift of predictions also counts those that have no label.
        has_all_outputs = question["clock"] == "prediction" and run.kind != "ranking" and not run.has_default
        if has_all_outputs:
            rows += [it for it in self.selected(run.oracle.predictions(), question, report) if it.label is None]
        by = "by" in question and any("zone" in row.outputs for row in rows)
        expected = self.plain_report(rows, version=question["version"], by="zone" if by else None)
        pairs = [(report, expected)]
        pairs += [(report.slices["zone"][zone], it) for zone, it in expected.slices.get("zone", {}).items()]
        for found, wanted in pairs:
            assert (found.rows, found.weight) == (wanted.rows, wanted.weight), question
            assert values_of(found.metrics) == pytest.approx(values_of(wanted.metrics), abs=1e-9), question
        if self.reference and question["version"] == "v1" and "slice" not in question and rows:
            for name, measure in expected.drift.items():
                if has_all_outputs or name.startswith("label"):
                    assert report.drift[name].value == pytest.approx(measure.value, abs=1e-9), (name, question)

    def plain_report(self, rows, **question):
        run, batches = self.run, {}
        for row in rows:
            columns = row.outputs | ({} if row.label is None else {"labels": row.label})
            columns |= {"groups": row.group} if run.kind == "ranking" else {}
            batches.setdefault((row.version, frozenset(columns)), []).append(columns)
        self.plain.register("plain", TASKS[run.kind]("v1"))
        for version in run.versions:
            self.plain.register("plain", TASKS[run.kind](version), version=version)
        if self.reference:
            self.plain.set_reference("plain", version="v1", **self.reference)
        for (version, _), batch in batches.items():
            self.plain.record("plain", version=version, **run.columns(batch, run.classes_of(version)))
        report = self.plain.query("plain", **question)
        self.plain.delete_model("plain")
        return report

    def history(self):
        start = (self.run.simulation.now // DAY - 10) * DAY
        question = without(self.draw_question(), "by", "window", "end") | {"start": start}
        _, rows = self.counts(question)
        steps = self.client.history("m", step="1d", **question)
        found = {it.start.timestamp() // DAY: it.rows for it in steps if it.rows}
        assert found == Counter(row.time // DAY for row in rows), question

    def gauges(self):
        version, window = self.random.choice([None, *self.run.versions]), self.random.choice(list(WINDOWS))
        samples = self.run.simulation.samples(window=window)
        report, _ = self.counts({"version": version, "window": window, "clock": "completion", "by": "zone"})
        labels, prefix = {"model": "m", "window": window}, "" if version else "model_"
        shown = gauges_in(samples, **labels, **({"version": version} if version else {}))
        assert shown.get((f"{prefix}rows", ""), 0) == report.rows
        assert shown.get((f"{prefix}predictions", ""), 0) == report.labelling.predictions
        expected = metric_gauges(report.metrics, prefix, intervals=False)
        assert {key: shown.get(key) for key in expected} == expected
        if not version and window != "5m":
            zones = {it.labels["value"]: it.value for it in samples if it.name == "evalgauge_slice_rows" and it.value}
            assert zones == {zone: it.rows for zone, it in report.slices.get("zone", {}).items()}


def run_scenario(database, plain, monkeypatch, kind, has_default, seed, operations):
    """The seed's lowest bit says whether rows soon become chunks, and the next whether they expire."""
    small_pieces(monkeypatch)
    roll_up_early(monkeypatch)
    if seed & 1:
        summarise_early(monkeypatch)
        monkeypatch.setattr(inbox, "_BYTES_PER_RECORD", 256)
        monkeypatch.setattr(inbox, "WORK_BATCH_BYTES", 64)
    retention = RETENTION if seed & 2 else None
    with Simulation(database, retention=retention) as simulation:
        run = Scenario(simulation, kind, has_default, retention, seed)
        check = Checks(run, plain)
        odds = {
            run.record: 20,
            run.record_without_ids: 4,
            run.resend: 5,
            run.wait: 6,
            run.advance_job: 10,
            run.maintain: 1,
            run.switch_replica: 3,
            run.register: 1,
            run.change_wait: 1,
            simulation.forget_summaries: 1,
            check.set_reference: 1,
            check.counts: 8,
            check.metrics: 3,
            check.history: 1,
            check.gauges: 1,
        }
        for operation in run.random.choices(list(odds), list(odds.values()), k=operations):
            operation()
        for operation in (run.maintain, check.metrics, check.gauges, simulation.forget_summaries, check.metrics):
            operation()


@pytest.mark.parametrize("has_default", [False, True])
@pytest.mark.parametrize("kind", TASKS)
def test_random_operations_follow_the_rules(database, client, monkeypatch, store, kind, has_default):
    # Each task meets all four kinds of seed, between the two stores.
    place = list(TASKS).index(kind)
    seed = 4 * place + (place + has_default + 2 * (store == "postgres")) % 4
    run_scenario(database, client, monkeypatch, kind, has_default, seed, operations=130)
