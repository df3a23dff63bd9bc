"""Several models' outputs for the same rows, checked and summarised."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from evalgauge.columns import OUTPUT_COLUMNS, accepted_columns

from .. import limits
from ..columns.batch import Batch, Column
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import InvalidInput, count_of, quote
from ..numeric.arrays import in_parallel
from ..report.report import Options, Report, make_report
from ..summary.summary import Summary, without_sketches
from ..tasks import Task
from ..tasks.checking import read_rows, refuse_other_columns

MOST_CANDIDATES = 20

CandidateColumns: TypeAlias = Mapping[str, Mapping[str, Column]]  # by candidate, then column


class Candidate(NamedTuple):
    task: Task
    rows: Rows
    report: Report
    totals: Summary  # the rows' summary without its sketches, for paired tests


class TitledBatch(NamedTuple):
    """One of a call's batches, with what an error in it should name."""

    batch: Batch
    title: str
    candidate: str | None = None


def check_names(noun: str, names: Sequence[str], most: int = MOST_CANDIDATES, fewest: int = 2) -> None:
    limits.check_count(f"{noun}s", len(names), most)
    if len(names) < fewest:
        raise InvalidInput(f"this needs at least {count_of(fewest, noun)}, and got {len(names)}")
    for index, name in enumerate(names):
        if limits.check_name(f"a {noun}'s name", name) in names[:index]:
            raise InvalidInput(f"the {noun} {quote(name)} is listed twice")


def read_candidates(task: Task, shared: Batch, outputs: CandidateColumns, options: Options) -> dict[str, Candidate]:
    check_names("candidate", list(outputs))
    if stray := [name for name in OUTPUT_COLUMNS if name in shared.columns]:
        raise InvalidInput(f"{stray[0]}: give each candidate its own")
    if shared.slices:
        raise InvalidInput("slices: candidates are compared on all their rows")
    read = read_batches(task, candidate_batches(shared, outputs), share_labels=True)
    scored = in_parallel(lambda pair: candidate_of(*pair, options), read, read[0][1].count * len(read))
    return dict(zip(outputs, scored, strict=True))


def candidate_batches(shared: Batch, outputs: CandidateColumns) -> list[TitledBatch]:
    return [
        TitledBatch(Batch({**shared.columns, **columns}, shared.slices), f"candidate {quote(name)}", name)
        for name, columns in outputs.items()
    ]


def candidate_of(task: Task, rows: Rows, options: Options) -> Candidate:
    summary = task.summarise(rows, options.purpose)
    return Candidate(task, rows, make_report(task, summary, options), without_sketches(summary))


def read_batches(task: Task, batches: Sequence[TitledBatch], share_labels: bool) -> list[tuple[Task, Rows]]:
    """Checks batches that must agree on their classes."""
    checkers, tasks = [], []
    for titled in batches:
        with _blamed_on(titled):
            checkers.append(ColumnChecker(titled.batch, skip=False))
            refuse_other_columns(checkers[-1], f"a {task.kind} batch", accepted_columns(task.columns))
            tasks.append(task.completed(checkers[-1]))
    tasks = task.aligned(tasks)
    # Batches that share their labels leave out the same ranking groups, and others do not.
    if not share_labels:
        tasks = [completed.for_comparison() for completed in tasks]
    read = []
    for titled, completed, checker in zip(batches, tasks, checkers, strict=True):
        with _blamed_on(titled):
            rows = read_rows(completed, checker).counted()
            if not rows.count:
                raise InvalidInput("weights: every row has the weight 0")
            read.append((completed, completed.for_pairing(rows)))
    return read


@contextmanager
def _blamed_on(titled: TitledBatch) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(replace(error.fault, context=titled.title, candidate=titled.candidate)) from None
