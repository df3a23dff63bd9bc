"""Several models' outputs for the same rows, checked and summarised."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

from .. import limits
from ..columns.batch import Batch, Column
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import InvalidInput, quote
from ..numeric.arrays import in_parallel
from ..report.report import Options, Report, make_report
from ..tasks import Classifier, Multiclass, Task
from ..tasks.checking import read_rows, refuse_other_columns

MOST_CANDIDATES = 20
OUTPUT_COLUMNS = ("predictions", "scores", "confidences")

Outputs: TypeAlias = Mapping[str, Mapping[str, Column]]  # by candidate, then column


class Candidate(NamedTuple):
    task: Task
    rows: Rows
    report: Report


def check_names(noun: str, names: Sequence[str], most: int = MOST_CANDIDATES) -> None:
    limits.check_count(f"{noun}s", len(names), most)
    if len(names) < 2:
        raise InvalidInput(f"this needs at least 2 {noun}s, and got {len(names)}")
    for index, name in enumerate(names):
        if limits.check_name(f"a {noun}'s name", name) in names[:index]:
            raise InvalidInput(f"the {noun} {quote(name)} is listed twice")


def read_candidates(task: Task, shared: Batch, outputs: Outputs, options: Options) -> dict[str, Candidate]:
    check_names("candidate", list(outputs))
    if stray := [name for name in OUTPUT_COLUMNS if name in shared.columns]:
        raise InvalidInput(f"{stray[0]}: give each candidate its own")
    if shared.slices:
        raise InvalidInput("slices: candidates are compared on all their rows")
    batches = [(f"candidate {quote(name)}", Batch({**shared.columns, **own}, {})) for name, own in outputs.items()]
    read = read_batches(task, batches)
    scored = in_parallel(lambda pair: candidate_of(*pair, options), read, read[0][1].count * len(read))
    return dict(zip(outputs, scored, strict=True))


def candidate_of(task: Task, rows: Rows, options: Options) -> Candidate:
    return Candidate(task, rows, make_report(task, task.summarise(rows, options.use), options))


def read_batches(task: Task, batches: Sequence[tuple[str, Batch]]) -> list[tuple[Task, Rows]]:
    """Checks batches that must agree on their classes. Each comes with a title for its errors."""
    readers, tasks = [], []
    for title, batch in batches:
        with _blamed_on(title):
            readers.append(ColumnChecker(batch, skip=False))
            refuse_other_columns(readers[-1], f"a {task.kind} batch", {*task.columns, "weights"})
            tasks.append(task.completed(readers[-1]))
    if isinstance(task, Multiclass):
        tasks = [tasks[0].widened(tasks[1:])] * len(tasks)
        limits.check_count("classes", len(tasks[0].class_names), limits.CLASSES)
    # Batches that share their labels leave out the same ranking groups, and others do not.
    if len({id(batch.columns.get("labels")) for _, batch in batches}) > 1:
        tasks = [own.for_comparison() for own in tasks]
    read = []
    for (title, _), own, checker in zip(batches, tasks, readers, strict=True):
        with _blamed_on(title):
            rows = read_rows(own, checker).counted()
            if not rows.count:
                raise InvalidInput("weights: every row has the weight 0")
            read.append((own, own.without_partial_scores(rows) if isinstance(own, Classifier) else rows))
    return read


@contextmanager
def _blamed_on(title: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{title}: {error}", error.fault) from None
