"""Summaries of what a model said, whatever the labels: the input of drift and of estimated quality."""

from .inputs.rows import Rows
from .parts.sums import Sums
from .summary import Summary
from .tasks import Task


def summarise_recorded(task: Task, rows: Rows) -> Summary:
    """The task's summary, with whatever more `outputs_of` needs."""
    return task.summarise(rows)


def summarise_outputs(task: Task, rows: Rows) -> Summary:
    """It never reads `rows.labels`."""
    return {"rows": Sums(rows.count)} if rows.count else {}


def outputs_of(task: Task, recorded: Summary) -> Summary:
    """What `summarise_outputs` gives for the rows of a summary from `summarise_recorded`."""
    return {"rows": recorded["rows"]} if "rows" in recorded else {}
