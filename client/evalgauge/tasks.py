"""What a model does. A setting left as None gets the service's default.

A task's class also declares what rendering, the command line and tuning need to know about it, so that none of them
asks which task it has. A new task is a frozen dataclass here with a `kind`. That enters it in `TASKS`, from where it
is exported as `evalgauge.<Name>` and offered by `--task`. A setting with a new name also needs a line in `SETTINGS`.

Importing this module does not load NumPy, so that the command line can build its options quickly.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias, get_args

ScoreType: TypeAlias = Literal["probability", "logit", "raw"]
ClassName: TypeAlias = str | int | float | bool


class Setting(NamedTuple):
    """How one field of a task is checked, and how its command line option (`--score-type` for score_type) reads."""

    type: type
    """The type of a value: `str` (the name of a class, or one of `choices`), `float`, `int` or `bool`."""
    option_help: str
    is_list: bool = False
    choices: tuple[str, ...] = ()
    """In task.proto these are an enum: the choice "raw" of score_type is SCORE_TYPE_RAW."""


SETTINGS = {
    "positive": Setting(str, "Binary: the class that scores are for.  [default: 1]"),
    "negative": Setting(str, "Binary: the other class.  [default: 0]"),
    "classes": Setting(str, "Multiclass, multilabel: in the order of the score columns.", is_list=True),
    "threshold": Setting(float, "A score at or above it is positive.  [default: 0.5; none for raw scores]"),
    "score_type": Setting(str, "[default: probability]", choices=get_args(ScoreType)),
    "k": Setting(int, "Multiclass, ranking: the cut-offs of metrics named @k.", is_list=True),
    "missing_is_wrong": Setting(bool, "Classifiers: an empty prediction counts as a mistake."),
    "count_empty_groups": Setting(bool, "Ranking: a group with nothing relevant counts as 0."),
}

TASKS: dict[str, type["Task"]] = {}
"""Every task's class, by its kind."""


@dataclass(frozen=True)
class Task:
    """The base of the tasks. Classes are kept as text, so `Binary(positive=1) == Binary(positive="1")`.

    The defaults of the class variables suit a task whose labels and predictions are plain numbers.
    """

    kind: ClassVar[str] = ""
    """The task's field in the `Task` message. It is also `report.task` and the value of `--task`."""
    headline_metrics: ClassVar[tuple[str, ...]] = ()
    """The few metrics that stand for the rest where space is short, as in a history."""
    target_type: ClassVar[Literal["number", "class", "flags"]] = "number"
    """What one label or prediction is. "flags" is a 0 or 1 for each class."""
    has_positive_class: ClassVar[bool] = False
    """Whether there are two classes, and a row's one score is for the positive class."""
    has_threshold: ClassVar[bool] = False
    """Whether the setting `threshold` turns scores into predictions."""
    has_top_k: ClassVar[bool] = False
    """Whether a prediction may be a list of the best k classes."""
    has_groups: ClassVar[bool] = False
    """Whether rows are items that are scored together, by the column `groups`."""
    curves_title: ClassVar[str | None] = None
    """The heading of a report's curves, or None if the task has no curves."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            TASKS[cls.kind] = cls

    def __post_init__(self) -> None:
        from evalgauge.data._arguments import setting_value  # It loads NumPy.

        for name, value in self.settings.items():
            setting = SETTINGS[name]
            object.__setattr__(self, name, setting_value(name, value, setting.type, setting.is_list, setting.choices))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that are not None, by name."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if value is not None}

    def with_settings(self, **changes: Any) -> Self:
        """Returns a copy with these settings changed."""
        return dataclasses.replace(self, **changes)

    @property
    def needs_classes(self) -> bool:
        """Whether scores cannot be read until the setting `classes` says which column is which class."""
        return False

    @property
    def takes_booleans(self) -> bool:
        """Whether false and true are labels of this task, which stand for 0 and 1."""
        return False


@dataclass(frozen=True)
class Binary(Task):
    """Two classes, by default 1 and 0.

    A score at or above `threshold` is positive. The default is 0.5, except for raw scores: accuracy and the other
    metrics of decisions are then undefined until you give a threshold or send predictions.

    With `missing_is_wrong`, a row whose prediction is None or NaN counts as a mistake. By default it is invalid.
    `Multiclass` and `Multilabel` take this too.
    """

    positive: ClassName | None = None
    negative: ClassName | None = None
    threshold: float | None = None
    score_type: ScoreType | None = None
    missing_is_wrong: bool | None = None

    kind = "binary"
    headline_metrics = ("balanced_accuracy", "f1", "roc_auc", "average_precision")
    target_type = "class"
    has_positive_class = True
    has_threshold = True
    curves_title = "Curves"

    @property
    def takes_booleans(self) -> bool:
        return _numbers_in(name for name in (self.positive, self.negative) if name is not None) <= {0, 1}


@dataclass(frozen=True)
class Multiclass(Task):
    """One class of many. `classes` are in the order of the score columns; `k` are the cut-offs of accuracy@k."""

    classes: Iterable[Any] | None = None
    k: int | Iterable[int] | None = None
    score_type: ScoreType | None = None
    missing_is_wrong: bool | None = None

    kind = "multiclass"
    headline_metrics = ("accuracy", "f1", "roc_auc", "log_loss")
    target_type = "class"
    has_top_k = True
    curves_title = "Curves"

    @property
    def needs_classes(self) -> bool:
        return self.classes is None

    @property
    def takes_booleans(self) -> bool:
        return _numbers_in(self.classes or ()) == {0, 1}


@dataclass(frozen=True)
class Multilabel(Task):
    """Any number of classes per row. `classes` are in the order of the columns. `threshold` is as in `Binary`."""

    classes: Iterable[Any] | None = None
    threshold: float | None = None
    score_type: ScoreType | None = None
    missing_is_wrong: bool | None = None

    kind = "multilabel"
    headline_metrics = ("hamming_loss", "f1", "f1_micro", "roc_auc")
    target_type = "flags"
    has_threshold = True
    curves_title = "Curves"
    takes_booleans = True


@dataclass(frozen=True)
class Regression(Task):
    """A number is predicted for each row."""

    kind = "regression"
    headline_metrics = ("mae", "rmse", "r2", "bias")
    curves_title = "Residuals"


@dataclass(frozen=True)
class Ranking(Task):
    """Items ordered for a query. `k` are the cut-offs of the metrics named @k (default 10).

    A group with no relevant item is left out of every metric but hit_rate@k and no_relevant_rate. With
    `count_empty_groups` it counts as 0 in all of them: set it if only the items that the model returned are judged.
    """

    k: int | Iterable[int] | None = None
    count_empty_groups: bool | None = None

    kind = "ranking"
    headline_metrics = ("ndcg", "map", "mrr", "no_relevant_rate")
    has_groups = True
    takes_booleans = True


def task_class(kind: str) -> type[Task]:
    """Returns the class for `report.task`. A kind that only a newer server knows gets the defaults of `Task`."""
    return TASKS.get(kind, Task)


def _numbers_in(classes: Iterable[Any]) -> set[Any]:
    from evalgauge.data.names import number_in  # It loads NumPy.

    return set(map(number_in, classes))
