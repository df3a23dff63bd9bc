"""The columns that a batch of rows can have, and the containers that hold them.

`COLUMNS` is the one table of columns. The client's calls, the recorder, the service's checks, the join and the
command line all read it. To add a column, add its field to `Batch` in batch.proto, and here add a line at the end of
`COLUMNS` and a line to `ColumnArguments`.

This module imports only the standard library, so that the command line can build its options without loading NumPy.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict

if TYPE_CHECKING:
    from numpy.typing import NDArray

Data: TypeAlias = Any
"""A column or matrix as the caller has it: a list, a tensor, or one of the types of NumPy, pandas, Polars and Arrow."""
OnInvalid: TypeAlias = Literal["refuse", "skip"]
"""What to do with a batch that has bad rows: refuse all of it, or skip those rows and count them."""


class ColumnSpec(NamedTuple):
    """What the client and the service need to know about one column."""

    name: str
    """The field of the `Batch` message, and the keyword of `evaluate` and `record`."""
    singular: str
    """The keyword of `Recorder.add`, which takes one row."""
    role: Literal["label", "output", "attribute", "join key", "time"]
    """Which half of a row has the column, when predictions and labels are sent apart.

    The label half has the "label". The prediction half has the model's "output", and each "attribute" of the row,
    such as its weight. Both halves have each "join key", and each half has a "time" of its own.
    """
    holds: Literal["target", "number", "key", "time", "table"]
    """What a value is. A "target" is a class, flags or a number, as the task's `target_type` says. A "key" is text or
    a whole number that is only tested for equality. A "table" is any number of named columns."""
    option: str
    """The command line option that names a file's column."""
    help: str
    """The column's description in `help(Client.evaluate)` or `help(Client.record)`."""
    option_help: str = ""
    """The option's description, if it is not `help`."""
    is_task_specific: bool = False
    """Whether only the tasks that list the column take it."""
    is_record_only: bool = False
    """Whether only `record` and the recorder take the column."""

    @property
    def may_be_wide(self) -> bool:
        """Whether a row may have several values, so that the option may be repeated."""
        return self.role in ("label", "output") or self.holds == "table"

    @property
    def stored_type(self) -> str:
        """The NumPy type in which the join keeps a value. A key is kept as its 64-bit hash."""
        return "<u8" if self.holds == "key" else "<f8"


# The order is part of stored data, in the join's payloads and the hashes of imported rows. Add new columns at the end.
_SPECS = (
    ColumnSpec(
        "labels",
        singular="label",
        role="label",
        holds="target",
        option="--label",
        help="The truth.",
        option_help="The truth. Multilabel: once per class.",
        is_task_specific=True,
    ),
    ColumnSpec(
        "predictions",
        singular="prediction",
        role="output",
        holds="target",
        option="--prediction",
        help="What the model decided; for multiclass, optionally its best k classes per row, best first.",
        option_help="The model's decision. Repeat it for the best k, or per class.",
        is_task_specific=True,
    ),
    ColumnSpec(
        "scores",
        singular="score",
        role="output",
        holds="number",
        option="--score",
        help="One number per row, or one per class in the order of the task's classes.",
        option_help="The model's score. Multiclass, multilabel: once per class.",
        is_task_specific=True,
    ),
    ColumnSpec(
        "confidences",
        singular="confidences",
        role="output",
        holds="number",
        option="--prediction-confidence",
        help="Multiclass only: the probability of each entry of `predictions`.",
        option_help="Multiclass: the probability of each --prediction.",
        is_task_specific=True,
    ),
    ColumnSpec(
        "weights",
        singular="weight",
        role="attribute",
        holds="number",
        option="--weight",
        help="How much each row counts. Default 1.",
        option_help="How much a row counts.",
    ),
    ColumnSpec(
        "groups",
        singular="group",
        role="join key",
        holds="key",
        option="--group",
        help="Ranking only: the query that each row belongs to.",
        option_help="Ranking: the request that an item belongs to.",
        is_task_specific=True,
    ),
    ColumnSpec(
        "slices",
        singular="slices",
        role="attribute",
        holds="table",
        option="--slice",
        help="Columns to break the report down by, as a dict or a table.",
        option_help="Breaks reports down by this column. May be repeated.",
    ),
    ColumnSpec(
        "ids",
        singular="id",
        role="join key",
        holds="key",
        option="--id",
        help="Text or whole numbers that join predictions and labels which are sent apart, in either order.",
        option_help="Joins predictions and labels that are recorded apart.",
        is_record_only=True,
    ),
    ColumnSpec(
        "times",
        singular="time",
        role="time",
        holds="time",
        option="--time",
        help="When each row happened, or one time for all: seconds since 1970, datetimes or ISO 8601 text. "
        "A time with no zone is in UTC. Default: now.",
        option_help="A date (UTC if it has no zone) or a count since 1970.  [default: now]",
        is_record_only=True,
    ),
)


class ColumnArguments(TypedDict, total=False):
    """For type checkers, the columns that calls take as `**columns`. Labels, slices, ids and times are named apart."""

    predictions: Data
    scores: Data
    confidences: Data
    weights: Data
    groups: Data


COLUMNS = {spec.name: spec for spec in _SPECS}

OUTPUT_COLUMNS = tuple(spec.name for spec in _SPECS if spec.role == "output")
"""What a model says. Each candidate of a comparison has its own."""
PREDICTION_COLUMNS = tuple(
    spec.name for spec in _SPECS if spec.role in ("output", "attribute") and spec.holds != "table"
)
"""The columns that wait in the join with a prediction, apart from its slices."""


def accepted_columns(task_columns: Sequence[str], *, is_recorded: bool = False, has_outputs: bool = True) -> set[str]:
    """Returns the names that `Batch.columns` may have, for a task that lists `task_columns`."""
    return {
        spec.name
        for spec in COLUMNS.values()
        if spec.holds != "table"
        and (spec.name in task_columns or not spec.is_task_specific)
        and (is_recorded or not spec.is_record_only)
        and (has_outputs or spec.name not in PREDICTION_COLUMNS)
    }


class Column(NamedTuple):
    """One column's values, encoded but not yet checked. They may be the caller's own array: never write to it."""

    values: "NDArray[Any]"
    """Flat, or rows by k with k > 1, in one of `data.wire.RAW_TYPES` and with any strides. A missing number is NaN."""
    dictionary: Sequence[str] | None = None
    """If set, the column is text: `values` index this list, and -1 is missing."""
    headings: Sequence[str] = ()
    """The names of a matrix's columns, if it came from a table."""
    order: Sequence[str] = ()
    """For a slice column of ordered categories, their names in order."""


class Batch(NamedTuple):
    """Rows as columns. The client makes one with `data.batch.make_batch`; the service decodes one from a message."""

    columns: dict[str, Column]
    """By name in `COLUMNS`, or by `candidate_title`."""
    slices: dict[str, Column]


def candidate_title(column: str, candidate: str) -> str:
    """Returns the name of one candidate's column in a comparison, such as `scores[champion]`."""
    return f"{column}[{candidate}]"


def split_title(title: str) -> tuple[str, str | None]:
    """Undoes `candidate_title`. The candidate is None for a column that all candidates share."""
    column, bracket, rest = title.partition("[")
    return column, rest[:-1] if bracket else None


def slice_title(name: str) -> str:
    """Returns what the client's errors call a slice column."""
    return f"slices[{name!r}]"
