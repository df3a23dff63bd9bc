"""Late labels, corrections and slices together, on a real server, beside the rows in DuckDB.

The load is 60 days of predictions with 32-character ids, half of which get a label. A step is 500 predictions, 500
labels for old predictions, 5 corrections, and a query of 30 days by every slice column. Last come labels alone, and
corrections alone, in batches of 500. The server is charged for all its CPU time until it is idle again. With several
models, they share the ids, and take turns at the steps.

Options that take several values make a run for each combination. `vary` changes one thing at a time instead.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass, field, replace
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import evalgauge as eg

from .deployment import STORES, Deployment
from .harness import Stopwatch, megabytes, options_parser, print_table, ratio
from .sql_peer import METRICS, SqlPeer, check_agreement
from .workload import TASKS, Batch, Shape, Workload

STEP_ROWS, STEP_CORRECTIONS, WINDOW = 500, 5, "30d"


class Case(NamedTuple):
    shape: Shape
    models: int = 1
    store: str = "embedded"

    def __str__(self) -> str:
        shape = self.shape
        parts = [
            f"{shape.rows:,} ids",
            f"{shape.columns} x {shape.values:,} values" if shape.columns else "no slices",
            shape.task != "binary" and shape.task,
            shape.task.startswith("multi") and f"{shape.classes} classes",
            shape.default_label and "default label",
            shape.shuffled and "shuffled",
            self.models > 1 and f"{self.models} models",
            self.store == "postgres" and "PostgreSQL",
        ]
        return ", ".join(filter(None, parts))


@dataclass
class Figures:
    """CPU seconds, and bytes."""

    load: float = 0
    first_query: float = 0
    step: float = 0
    disk: int = 0


@dataclass
class Result:
    server: Figures = field(default_factory=Figures)
    client: Figures = field(default_factory=Figures)
    peer: Figures | None = None
    load_seconds: float = 0
    step_seconds: float = 0
    label: float = 0
    correction: float = 0
    peak_memory: int = 0


class Run:
    """Sends the same batches and queries to the server and to the peer, if there is one."""

    def __init__(self, deployment: Deployment, workloads: dict[str, Workload], peer: SqlPeer | None) -> None:
        self._deployment, self._workloads, self._peer = deployment, workloads, peer
        self._stopwatch = Stopwatch()
        self._labels_sent = dict.fromkeys(workloads, 0)
        self.result = Result(peer=peer and Figures())

    def load(self) -> None:
        for model, workload in self._workloads.items():
            workload.register(self._deployment.client, model)
        with self._deployment.measured() as cost:
            for model, workload in self._workloads.items():
                for batch in workload.history():
                    self._record(model, batch)
            self._wait_for_the_join()
        if self._peer:
            self._peer.checkpoint()
        self.result.load_seconds = self._note("load", cost.cpu)

    def first_query(self) -> None:
        with self._deployment.measured() as cost:
            self._query(*next(self._turns(1)))
        self._note("first_query", cost.cpu)

    def steps(self, count: int) -> None:
        with self._deployment.measured() as cost:
            for model, workload in self._turns(count):
                self._record(model, workload.predictions(workload.new_rows(STEP_ROWS)))
                self._record(model, workload.late_labels(STEP_ROWS))
                self._record(model, workload.corrections(STEP_CORRECTIONS), is_correction=True)
                self._query(model, workload)
        self.result.step_seconds = self._note("step", cost.cpu, count)
        self.result.server.disk, self.result.peak_memory = self._deployment.disk(), self._deployment.peak_memory()
        if self._peer:
            self._peer.checkpoint()
            self.result.peer.disk = self._peer.disk()

    def labels_alone(self, batches: int) -> None:
        self.result.label = self._cpu_per_row(Workload.late_labels, batches, is_correction=False)
        self.result.correction = self._cpu_per_row(Workload.corrections, batches, is_correction=True)

    def check(self) -> None:
        for model, workload in self._workloads.items():
            # A default label, or a label elsewhere in a ranking's group, also makes a row count.
            if not workload.shape.default_label and workload.shape.task != "ranking":
                assert self._deployment.client.query(model).rows == self._labels_sent[model], model
        self._query(*next(self._turns(1)))

    def _cpu_per_row(self, make: Callable[[Workload, int], Batch], batches: int, is_correction: bool) -> float:
        rows = 0
        with self._deployment.measured() as cost:
            for model, workload in self._turns(batches):
                batch = make(workload, STEP_ROWS)
                self._record(model, batch, is_correction)
                rows += len(batch["ids"])
            self._wait_for_the_join(batches)
        return cost.cpu / rows

    def _turns(self, count: int) -> Iterator[tuple[str, Workload]]:
        return islice(cycle(self._workloads.items()), count)

    def _record(self, model: str, batch: Batch, is_correction: bool = False) -> None:
        with self._stopwatch:
            self._deployment.client.record(model, **batch)
        if self._peer:
            self._peer.record(model, batch)
        if "labels" in batch and not is_correction:
            self._labels_sent[model] += len(batch["ids"])

    def _wait_for_the_join(self, models: int | None = None) -> None:
        """A query sees all that was acknowledged, and one of the last minute has little else to do."""
        with self._stopwatch:
            for model in islice(self._workloads, models):
                self._deployment.client.query(model, window="1m")

    def _query(self, model: str, workload: Workload) -> None:
        with self._stopwatch:
            report = self._deployment.client.query(model, window=WINDOW, by=workload.slice_columns)
        assert report.rows
        if self._peer:
            check_agreement(report, self._peer.query(model, report.start, report.end))

    def _note(self, phase: str, server_cpu: float, count: int = 1) -> float:
        """Files each side's CPU time under this phase. Returns the time spent waiting for the server."""
        lap = self._stopwatch.lap()
        setattr(self.result.server, phase, server_cpu / count)
        setattr(self.result.client, phase, lap.cpu / count)
        if self._peer:
            setattr(self.result.peer, phase, self._peer.stopwatch.lap().cpu / count)
        return lap.seconds / count


def measure(case: Case, steps: int, label_batches: int, with_peer: bool) -> Result:
    shape = replace(case.shape, rows=case.shape.rows // case.models)
    workloads = {f"model-{number}": Workload(shape, number) for number in range(case.models)}
    with_peer = with_peer and shape.task in METRICS
    with (
        Deployment(case.store) as deployment,
        tempfile.TemporaryDirectory() as folder,
        closing(SqlPeer(Path(folder), workloads["model-0"])) if with_peer else nullcontext() as peer,
    ):
        run = Run(deployment, workloads, peer)
        run.load()
        run.first_query()
        run.steps(steps)
        if label_batches:
            run.labels_alone(label_batches)
        run.check()
    return run.result


def variations(base: Case) -> list[Case]:
    def shaped(**changes) -> Case:
        return base._replace(shape=replace(base.shape, **changes))

    return [
        base,
        *(shaped(columns=columns) for columns in (0, 1, 16)),
        *(shaped(values=values) for values in (5, 300, 1_000)),
        shaped(shuffled=True),
        shaped(default_label=True),
        *(shaped(task=task) for task in TASKS if task != base.shape.task),
        # A row of 500 scores is 4 kB.
        shaped(task="multiclass", classes=500, rows=max(base.shape.rows // 20, 10_000), batch_rows=1_000),
        base._replace(models=200, shape=replace(base.shape, rows=max(base.shape.rows, 800_000))),
        base._replace(store="postgres"),
    ]


def print_results(results: dict[Case, Result]) -> None:
    def beside_peer(result: Result, name: str, text: Callable[[float], str]) -> list[str]:
        ours, theirs = getattr(result.server, name), result.peer and getattr(result.peer, name)
        return [text(ours), *([text(theirs), ratio(ours / theirs)] if theirs else ["", ""])]

    def microseconds(seconds: float) -> str:
        return f"{seconds * 1e6:,.1f}" if seconds else ""

    comparison, rows, others = [], [], []
    for case, result in results.items():
        server, client, ids = result.server, result.client, case.shape.rows
        comparison.append(
            [
                str(case),
                *beside_peer(result, "load", "{:,.1f}".format),
                *beside_peer(result, "step", "{:.3f}".format),
                *beside_peer(result, "disk", megabytes),
            ]
        )
        costs = map(microseconds, (server.load / ids, result.label, result.correction))
        rows.append([str(case), *costs, f"{server.disk / ids:,.0f}", f"{result.peak_memory / 2**20:,.0f}"])
        waits = [f"{ids / result.load_seconds:,.0f}", f"{result.step_seconds:.3f}"]
        first_query = beside_peer(result, "first_query", "{:.2f}".format)[:2]
        others.append([str(case), *first_query, f"{client.load:.1f}", f"{client.step:.3f}", *waits])
    peer = ["DuckDB", "ratio"]
    print_table(["", "load, CPU s", *peer, "step, CPU s", *peer, "disk, MB", *peer], comparison)
    print_table(["", "a row loaded, µs", "a label, µs", "a correction, µs", "a row, bytes", "peak MiB"], rows)
    clients = ["client's load, CPU s", "client's step, CPU s"]
    print_table(["", "first query, CPU s", "DuckDB", *clients, "ids loaded a second", "a step's wait, s"], others)


def main() -> None:
    parser = options_parser(__doc__)
    parser.add_argument("mode", nargs="?", choices=["vary"])
    parser.add_argument("--ids", type=int, nargs="+", default=[1_000_000], help="held, over all models")
    parser.add_argument("--columns", type=int, nargs="+", default=[3], help="of slices")
    parser.add_argument("--values", type=int, nargs="+", default=[20, 300], help="in each slice column")
    parser.add_argument("--task", choices=TASKS, nargs="+", default=["binary"], help="of every model")
    parser.add_argument("--models", type=int, nargs="+", default=[1], help="that share the ids")
    parser.add_argument("--store", choices=STORES, nargs="+", default=["embedded"], help="of the server")
    parser.add_argument("--classes", type=int, default=10, help="of a multiclass or multilabel task, with scores")
    parser.add_argument("--default-label", action="store_true", help="binary: only positives get a label")
    parser.add_argument("--shuffle", action="store_true", help="load predictions in a random order of time")
    parser.add_argument("--batch-rows", type=int, default=10_000, help="predictions in a batch of the load")
    parser.add_argument("--steps", type=int, default=20, help="to take the mean of")
    parser.add_argument("--label-batches", type=int, default=100, help="of labels alone, and of corrections; or 0")
    parser.add_argument("--no-peer", action="store_true", help="leave DuckDB out")
    options = parser.parse_args()
    base = Shape(
        classes=options.classes,
        default_label=options.default_label,
        shuffled=options.shuffle,
        batch_rows=options.batch_rows,
    )
    cases = [
        Case(replace(base, rows=ids, columns=columns, values=values, task=task), models, store)
        for ids, columns, values, task, models, store in product(
            options.ids, options.columns, options.values, options.task, options.models, options.store
        )
    ]
    results = {}
    try:
        for case in variations(cases[0]) if options.mode else cases:
            print(case, file=sys.stderr)
            # Labels alone must not use up the rows that have none.
            label_batches = min(options.label_batches, case.shape.rows // (10 * STEP_ROWS))
            try:
                results[case] = measure(case, options.steps, label_batches, not options.no_peer)
            except eg.LimitExceeded as error:
                print(f"{case}: refused. {error}\n")
    finally:
        # A long run that fails or is interrupted still shows the cases that it finished.
        print_results(results)


if __name__ == "__main__":
    main()
