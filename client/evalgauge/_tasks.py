"""What a model does. A field left as None gets the service's default."""

import dataclasses
import operator
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from evalgauge._arguments import argument, one_or_many
from evalgauge._data.libraries import is_instance
from evalgauge._data.naming import name_of
from evalgauge.errors import Error, InvalidInput
from evalgauge.v1 import task_pb2

ScoreType: TypeAlias = Literal["probability", "logit", "raw"]
ClassName: TypeAlias = str | int | float | bool

_SCORE_TYPES = {
    "probability": task_pb2.SCORE_TYPE_PROBABILITY,
    "logit": task_pb2.SCORE_TYPE_LOGIT,
    "raw": task_pb2.SCORE_TYPE_RAW,
}


def _class_names(classes: Any) -> tuple[str, ...]:
    if isinstance(classes, str | bytes | Set | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(f"expected a list of the classes in order, got {type(classes).__name__}")
    is_arrow = is_instance(classes, "pyarrow", "Array", "ChunkedArray")
    names = tuple(map(name_of, classes.to_pylist() if is_arrow else one_or_many(classes)))  # type: ignore[attr-defined]
    if not names:
        raise ValueError("the list is empty")
    return names


def _cut_offs(k: Any) -> tuple[int, ...]:
    cut_offs = tuple(map(operator.index, one_or_many(k)))
    if not all(0 <= cut_off < 2**32 for cut_off in cut_offs):
        raise ValueError(f"expected whole numbers from 1 to {2**32 - 1:,}, got {k}")
    return cut_offs


def _score_type(name: Any) -> Any:
    if name not in _SCORE_TYPES:
        raise ValueError(f'expected "probability", "logit" or "raw", got {name!r}')
    return name


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise TypeError(f"expected True or False, got {value!r}")
    return bool(value)


_NORMALISERS: dict[str, Any] = {
    "positive": name_of,
    "negative": name_of,
    "classes": _class_names,
    "k": _cut_offs,
    "threshold": float,
    "score_type": _score_type,
    "missing_is_wrong": _flag,
    "count_empty_groups": _flag,
}


@dataclass(frozen=True)
class Task:
    """The base of the five tasks. Classes are kept as text, so `Binary(positive=1) == Binary(positive="1")`."""

    def __post_init__(self) -> None:
        for name, value in _given(self).items():
            with argument(name):
                object.__setattr__(self, name, _NORMALISERS[name](value))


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


@dataclass(frozen=True)
class Multiclass(Task):
    """One class of many. `classes` are in the order of the score columns; `k` are the cut-offs of accuracy@k."""

    classes: Iterable[Any] | None = None
    k: int | Iterable[int] | None = None
    score_type: ScoreType | None = None
    missing_is_wrong: bool | None = None


@dataclass(frozen=True)
class Multilabel(Task):
    """Any number of classes per row. `classes` are in the order of the columns. `threshold` is as in `Binary`."""

    classes: Iterable[Any] | None = None
    threshold: float | None = None
    score_type: ScoreType | None = None
    missing_is_wrong: bool | None = None


@dataclass(frozen=True)
class Regression(Task):
    """A number."""


@dataclass(frozen=True)
class Ranking(Task):
    """Items ordered for a query. `k` are the cut-offs of the metrics named @k (default 10).

    A group with no relevant item is left out of every metric but hit_rate@k and no_relevant_rate. With
    `count_empty_groups` it counts as 0 in all of them: set it if only the items that the model returned are judged.
    """

    k: int | Iterable[int] | None = None
    count_empty_groups: bool | None = None


_KINDS: dict[str, type[Task]] = {
    "binary": Binary,
    "multiclass": Multiclass,
    "multilabel": Multilabel,
    "regression": Regression,
    "ranking": Ranking,
}


def task_message(task: Task) -> task_pb2.Task:
    kind = next((name for name, kind in _KINDS.items() if isinstance(task, kind)), None)
    if kind is None:
        raise InvalidInput(f"task: expected a task such as evalgauge.Binary(), got {task!r:.60}")
    fields = _given(task)
    if "score_type" in fields:
        fields["score_type"] = _SCORE_TYPES[fields["score_type"]]
    arguments: dict[str, Any] = {kind: fields}
    return task_pb2.Task(**arguments)


def task_from_message(message: task_pb2.Task) -> Task:
    kind = message.WhichOneof("kind")
    if kind is None:
        raise Error("The server has a kind of task that this client does not know. Upgrade evalgauge.")
    fields = {field.name: value for field, value in getattr(message, kind).ListFields()}
    if "score_type" in fields:
        fields["score_type"] = {number: name for name, number in _SCORE_TYPES.items()}[fields["score_type"]]
    return _KINDS[kind](**fields)


def _given(task: Task) -> dict[str, Any]:
    values = {field.name: getattr(task, field.name) for field in dataclasses.fields(task)}
    return {name: value for name, value in values.items() if value is not None}
