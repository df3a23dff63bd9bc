"""The worst that a sender can do within the server's limits. Each load has a model of its own, named after it."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

import evalgauge as eg
from tests.servers import eventually

from .workload import Shape, Workload

LONGEST_FILLING_SECONDS = 600
OUTCOMES = ("done", "timed out or told to wait", "refused", "failed")


class Sender:
    """Counts how its calls end, and goes on whatever the end."""

    def __init__(self, address: str, model: str, scale: float, outcomes, ready) -> None:
        self.address, self.model, self.scale = address, model, scale
        self._outcomes, self._ready = outcomes, ready
        self.client = eg.Client(address, timeout=120)

    def rows(self, at_full_size: int) -> int:
        return max(int(at_full_size * self.scale), 1)

    def workload(self, shape: Shape) -> Workload:
        workload = Workload(shape)
        workload.register(self.client, self.model)
        return workload

    def fill(self, shape: Shape) -> Workload:
        workload = self.workload(shape)
        for batch in workload.history():
            self.record(batch)
        return workload

    def record(self, batch: dict) -> None:
        self.call(self.client.record, **batch)

    def call(self, method: Callable, **arguments) -> None:
        try:
            method(self.model, **arguments)
            outcome = "done"
        except (eg.DeadlineExceeded, eg.Unavailable):
            outcome = "timed out or told to wait"
        except eg.LimitExceeded:
            outcome = "refused"
        except eg.Error:
            outcome = "failed"
        with self._outcomes.get_lock():
            self._outcomes[OUTCOMES.index(outcome)] += 1

    def repeat(self, work: Callable[[int], None], callers: int = 1) -> None:
        """Begins when all senders are ready, and never returns. A caller's numbers are equal modulo `callers`."""

        def run(caller: int) -> None:
            for number in count(caller, callers):
                work(number)

        self._ready.wait()
        for caller in range(1, callers):
            threading.Thread(target=run, args=(caller,), daemon=True).start()
        run(0)


def many_classes_case(scale: float, seed: int = 0) -> tuple[Workload, np.ndarray]:
    """The workload, and the rows that get a label."""
    shape = Shape(int(3_000 * scale), 2, 50, "multiclass", classes=1_000, days=30, batch_rows=100)
    return Workload(shape, seed), np.random.default_rng(seed).permutation(shape.rows)[: int(1_200 * scale)]


def many_classes(sender: Sender) -> None:
    """1,000 classes with scores and two columns of 50 values: 3,000 predictions over 30 days, then 1,200 labels."""

    def work(seed: int) -> None:
        workload, labelled = many_classes_case(sender.scale, seed)
        for rows in workload.history_rows():
            sender.record(workload.predictions(rows))
        sender.record(workload.labels(labelled))

    many_classes_case(sender.scale)[0].register(sender.client, sender.model)
    sender.repeat(work)


def send_halves(sender: Sender, shape: Shape, callers: int) -> None:
    """Batches of predictions from all over the range of times, each followed by its labels."""
    workload = sender.workload(shape)

    def work(number: int) -> None:
        rows = np.arange(number * shape.batch_rows, (number + 1) * shape.batch_rows)
        sender.record(workload.predictions(rows))
        sender.record(workload.labels(rows))

    sender.repeat(work, callers)


def id_flood(sender: Sender) -> None:
    """32 callers send batches of 20,000 ids with three columns of 300 values, from all over 60 days."""
    send_halves(sender, Shape(10**10, values=300, shuffled=True, batch_rows=sender.rows(20_000)), 32)


def small_calls(sender: Sender) -> None:
    """200 callers, more than the server admits at once, send 10 ids at a time."""
    send_halves(sender, Shape(10**10, values=300, shuffled=True, batch_rows=10), sender.rows(200))


def huge_batches(sender: Sender) -> None:
    """Two callers stream batches of 2 million ids with slices."""
    send_halves(sender, Shape(10**10, shuffled=True, batch_rows=sender.rows(2_000_000)), 2)


def huge_complete_batches(sender: Sender) -> None:
    """Two callers stream batches of 20 million complete rows with slices."""
    shape = Shape(sender.rows(20_000_000), shuffled=True)
    batch = sender.workload(shape).complete(np.arange(shape.rows))
    sender.repeat(lambda _: sender.record(batch), 2)


def wide_slices(sender: Sender) -> None:
    """Four callers send batches of 5,000 ids with 16 columns of 1,000 values, from all over 60 days."""
    send_halves(sender, Shape(10**10, 16, 1_000, shuffled=True, batch_rows=sender.rows(5_000)), 4)


def corrections(sender: Sender) -> None:
    """Four callers change the labels of a million rows again and again, 50,000 random ones at a time."""
    workload = sender.fill(Shape(sender.rows(1_000_000), values=300))

    def work(number: int) -> None:
        random = np.random.default_rng(number)
        rows = random.choice(workload.shape.rows, sender.rows(50_000), replace=False)
        sender.record(workload.labels(rows) | {"labels": random.integers(0, 2, len(rows))})

    sender.repeat(work, 4)


def queries(sender: Sender) -> None:
    """16 callers query a million rows by three columns of 1,000 values. Half of them give up after 0.3 s."""
    workload = sender.fill(Shape(sender.rows(1_000_000), values=1_000))
    clients = [sender.client, eg.Client(sender.address, timeout=0.3)]

    def work(number: int) -> None:
        client = clients[number % 2]
        # The range changes, so that the last answer cannot be used again.
        sender.call(client.query, window=f"{30 + number % 30}d", by=workload.slice_columns, curves=number % 4 == 0)

    sender.repeat(work, 16)


def deletion(sender: Sender) -> None:
    """A model of a million ids with slices is deleted, filled again, deleted again, and so on."""
    shape = Shape(sender.rows(1_000_000), values=300)
    sender.fill(shape)

    def work(_: int) -> None:
        sender.call(sender.client.delete_model)
        sender.fill(shape)

    sender.repeat(work)


LOADS = {
    load.__name__: load
    for load in (
        many_classes,
        id_flood,
        small_calls,
        huge_batches,
        huge_complete_batches,
        wide_slices,
        corrections,
        queries,
        deletion,
    )
}


class Senders:
    """A process for each load, which runs until the block ends."""

    def __init__(self, address: str, loads: Sequence[str], scale: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._outcomes = context.Array("q", len(OUTCOMES))
        self._ready = context.Barrier(len(loads) + 1)
        self._processes = [
            context.Process(target=_send, args=(address, load, scale, self._outcomes, self._ready), daemon=True)
            for load in loads
        ]

    def __enter__(self) -> "Senders":
        for process in self._processes:
            process.start()
        return self

    def __exit__(self, *_) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def begin(self) -> None:
        """Waits until each has filled its model, if it needs to, and then lets them all go."""
        eventually(lambda: self._check() or self._ready.n_waiting == len(self._processes), LONGEST_FILLING_SECONDS)
        self._outcomes[:] = [0] * len(OUTCOMES)
        self._ready.wait()

    def _check(self) -> None:
        assert all(process.is_alive() for process in self._processes), "a sender has failed"

    def outcomes(self) -> str:
        self._check()
        return ", ".join(f"{calls:,} {name}" for name, calls in zip(OUTCOMES, self._outcomes, strict=True) if calls)


def _send(address: str, load: str, *arguments) -> None:
    # A sender stands for another machine, so it takes only the CPU time that the server leaves.
    os.nice(10)
    LOADS[load](Sender(address, load, *arguments))
