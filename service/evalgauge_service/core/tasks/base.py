"""What a task declares and does. The defaults suit a task whose label and prediction are numbers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from .. import limits
from ..columns.checker import ColumnChecker
from ..columns.rows import Rows
from ..errors import InvalidInput
from ..metrics.context import TaskFamily
from ..metrics.means import Terms, mean_terms, summarise_means
from ..metrics.score_units import ScoreUnits
from ..numeric.arrays import Array, pick
from ..summary import keys
from ..summary.sketch import Sketch
from ..summary.summary import Key, Summary, Sums
from .drift_views import DriftViews, Numbers

# What a summary is made for. "anything" includes curves and storage, and "metrics" includes merging. A summary for
# "one report" gives only its own metrics, and is the quickest to make.
Purpose: TypeAlias = Literal["anything", "metrics", "one report"]

KINDS: dict[str, type["Task"]] = {}


@dataclass
class RowTerms:
    """What each row adds to the metrics. A summary keeps only totals, and a paired test needs them row by row."""

    means: dict[str, Terms] = field(default_factory=dict)
    # The influence functions of the other metrics: how far one more unit of each row's weight would move each.
    influences: dict[str, Array] = field(default_factory=dict)
    decisions: Array | None = None  # each row's predicted class, or its flag for each class


@dataclass(frozen=True)
class Task:
    """A subclass's fields are the task's settings, under the names that they have in task.proto."""

    kind: ClassVar[str]  # the name of its field in the Task message
    columns: ClassVar[tuple[str, ...]] = ("labels", "predictions")
    families: ClassVar[tuple[TaskFamily, ...]]  # It has the metrics and warnings that are declared for these.
    # The first of these that every candidate has a value for decides a comparison.
    deciding_metrics: ClassVar[tuple[str, ...]]
    diagnosis_metric: ClassVar[str] = ""  # It replaces the deciding metric in a diagnosis.
    slice_metrics: ClassVar[tuple[str, ...]]  # By default, these judge a slice against the rest.
    per_version: ClassVar[tuple[str, ...]] = ()  # A version may differ from its model in these settings.

    has_one_class_per_row: ClassVar[bool] = False
    label_dtype: ClassVar[type] = np.float64  # of checked labels, once the join has stored them
    allows_any_default_label: ClassVar[bool] = True  # If not, only 0 will do.
    label_keys: ClassVar[tuple[Key[Any], ...]] = (keys.GROUPS, keys.LABEL_VALUES)  # `label_views` reads only these.
    blended_column: ClassVar[str] = "predictions"

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    # Settings.

    @property
    def has_groups(self) -> bool:
        """Whether rows come in groups that are scored whole."""
        return "groups" in self.columns

    @property
    def class_names(self) -> tuple[str, ...]:
        return ()

    @property
    def label_classes(self) -> tuple[str, ...]:
        """The classes that checked labels index."""
        return self.class_names

    @property
    def label_shape(self) -> tuple[int, ...]:
        """The shape of one row's label."""
        return ()

    @property
    def positive_class(self) -> str | None:
        """The class that the scores and the headline metrics are about, if one stands out."""
        return None

    @property
    def score_units(self) -> ScoreUnits:
        """The units of the scores in its summaries."""
        return "raw"

    @property
    def decision_threshold(self) -> float | None:
        return None

    @property
    def lacks_threshold(self) -> bool:
        """Whether scores alone give no decisions."""
        return False

    @property
    def cutoffs(self) -> tuple[int, ...]:
        """The values of k in the metrics named @k."""
        return ()

    @property
    def counts_empty_groups(self) -> bool:
        """Whether a group with no relevant item counts as 0 in every metric."""
        return False

    @property
    def blend_losses(self) -> tuple[str, ...]:
        """The losses that a blend can minimise, the default first. With none, the task cannot be blended."""
        return ()

    def completed(self, checker: ColumnChecker | None) -> Self:
        """Checks the settings, and returns the task with the unset ones filled in. Classes may come from the batch."""
        return self

    def filled_from(self, other: "Task") -> Self:
        """Takes the other task's value for each setting that this one leaves unset."""
        unset = [name for name in self.per_version if getattr(self, name) is None]
        return replace(self, **{name: getattr(other, name, None) for name in unset})

    def among(self, classes: Sequence[str]) -> Self:
        """Returns a version's task, given the classes of all versions. A multiclass one then takes any as a label."""
        return self

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        """Returns the task with these classes, if its versions may differ in theirs."""
        changes: dict[str, Any] = {"classes": classes} if "classes" in self.per_version else {}
        return replace(self, **changes)

    def agrees_with(self, other: "Task") -> bool:
        """Whether the two can be versions of one model."""
        if type(other) is not type(self):
            return False
        return replace(other, **{name: getattr(self, name) for name in self.per_version}) == self

    def widened(self, others: Sequence["Task"]) -> Self:
        """Returns the task of several versions' rows together, with all their classes and cut-offs."""
        unions: dict[str, Any] = {
            name: tuple(dict.fromkeys(item for task in (self, *others) for item in getattr(task, name)))
            for name in self.per_version
            if isinstance(getattr(self, name), tuple)
        }
        return replace(self, **unions) if others else self

    # Columns.

    def read_labels(self, checker: ColumnChecker) -> Array:
        return checker.numbers("labels").astype(np.float64, copy=False)

    def read_outputs(self, checker: ColumnChecker) -> dict[str, Array]:
        """Checks what the model said, and returns it by column."""
        return {"predictions": checker.numbers("predictions").astype(np.float64, copy=False)}

    # Summaries.

    @np.errstate(all="ignore")
    def summarise(self, rows: Rows, purpose: Purpose = "anything") -> Summary:
        if not rows.count:
            return Summary()
        return (
            keys.ROWS.of(Sums(rows.row_groups.count(rows.count)))
            | keys.WEIGHT.of(Sums(rows.row_groups.weight(rows.count, rows.weights)))
            | keys.SQUARED_WEIGHT.of(Sums(rows.row_groups.squared_weight(rows.count, rows.weights)))
            | self._summarise(rows, purpose)
        )

    def _summarise(self, rows: Rows, purpose: Purpose) -> Summary:
        """Returns the accumulators that the task's metrics read. With several row groups, the result is a stack."""
        return summarise_means(self, rows, rows.weights, rows.row_groups)

    # Drift. An outputs summary describes what a model said, whatever the labels.

    @np.errstate(all="ignore")
    def summarise_recorded(self, rows: Rows) -> Summary:
        """Summarises labelled rows for the store: as `summarise` does, plus the accumulators that drift needs."""
        return self.summarise(rows) | self._summarise_for_drift(rows) if rows.count else Summary()

    @np.errstate(all="ignore")
    def summarise_outputs(self, rows: Rows) -> Summary:
        """Summarises only what the model said, for prediction drift. The result is called an outputs summary."""
        if not rows.count:
            return Summary()
        weight = rows.row_groups.weight(rows.count, rows.weights)
        return keys.ROWS.of(Sums(rows.count)) | keys.WEIGHT.of(Sums(weight)) | self._summarise_outputs(rows)

    def outputs_of(self, recorded: Summary) -> Summary:
        """Derives the outputs summary from what `summarise_recorded` gave for the same rows."""
        if keys.ROWS not in recorded:
            return Summary()
        return recorded.only(keys.ROWS, keys.WEIGHT, keys.GROUPS, keys.OUTPUT_VALUES)

    def _summarise_for_drift(self, rows: Rows) -> Summary:
        return self._summarise_outputs(rows) | keys.LABEL_VALUES.of(sketch_of(rows.labels, rows.weights))

    def _summarise_outputs(self, rows: Rows) -> Summary:
        values = rows.scores if rows.predictions is None else rows.predictions
        assert values is not None
        # A row of several numbers is watched by their mean.
        values = values.mean(1) if values.ndim > 1 else values
        finite = np.isfinite(values).nonzero()[0]
        return keys.OUTPUT_VALUES.of(sketch_of(values.take(finite), pick(rows.weights, finite)))

    def prediction_views(self, outputs: Summary) -> DriftViews:
        """The distributions in an outputs summary that prediction drift watches."""
        return _numbers("predictions", keys.OUTPUT_VALUES, outputs)

    def label_views(self, recorded: Summary) -> DriftViews:
        """The distributions that label drift watches, in a summary from `summarise_recorded`."""
        return _numbers("labels", keys.LABEL_VALUES, recorded)

    # Comparisons.

    def row_terms(self, rows: Rows) -> RowTerms:
        return RowTerms(mean_terms(self, rows, rows.weights))

    def area_influences(self, rows: Rows) -> dict[str, Array]:
        """Returns only the row terms of the metrics that rank scores, which cross-validation needs for each fold."""
        return {}

    @classmethod
    def aligned(cls, tasks: Sequence["Task"]) -> list["Task"]:
        """Gives the candidates' tasks the same classes. Each task may have collected its own from its batch."""
        return list(tasks)

    def for_pairing(self, rows: Rows) -> Rows:
        """Returns the rows as a paired test needs them: every metric must cover them all."""
        return rows

    def for_comparison(self) -> Self:
        """Returns the task to use when comparing different rows, so that no side gains from what it leaves out."""
        return self

    def patterned_error_share(self, rows: Rows) -> float:
        """The share of the error that follows a pattern which the model has missed, or 0 if there is no telling."""
        return 0


def kinds_in(family: TaskFamily) -> list[str]:
    return [kind for kind, task in KINDS.items() if family in task.families]


def task_to_dict(task: Task) -> dict[str, Any]:
    return {"kind": task.kind, **asdict(task)}


def task_from_dict(settings: dict[str, Any]) -> Task:
    values = {name: tuple(value) if isinstance(value, list) else value for name, value in settings.items()}
    del values["kind"]
    return KINDS[settings["kind"]](**values)


def check_cutoffs(cutoffs: Sequence[int]) -> None:
    limits.check_count("cut-offs", len(cutoffs), limits.CUTOFFS)
    if cutoffs and min(cutoffs) < 1:
        raise InvalidInput("k must be 1 or more")


def sketch_of(values: Array, weights: Array | None) -> Sketch:
    """Sketches a copy, so the values stay as they are."""
    return Sketch.of(values.astype(np.float64), weights)


def _numbers(title: str, key: Key[Sketch], summary: Summary) -> DriftViews:
    if (values := summary.get(key)) is not None and values.weight:
        # The rows of a group move together, so a group counts as one row.
        groups = summary.count(keys.GROUPS)
        yield title, Numbers(values, groups / summary.count(keys.ROWS) if groups else 1)
