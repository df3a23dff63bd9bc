"""The loop that searches and curves share: train on some rows, and see what the model says of others."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from tqdm import tqdm

from evalgauge._estimators.models import build, describe_error
from evalgauge._estimators.outputs import Outputs, shared_columns, with_classes
from evalgauge._estimators.rows import count_rows, take_rows
from evalgauge._tasks import Binary, Multiclass, Task
from evalgauge.errors import Error, InvalidInput
from evalgauge.tuning import _sampling
from evalgauge.tuning._sampling import Index, Resampling, codes_of

Data: TypeAlias = tuple[Any, Any]  # X and y
_Setting = TypeVar("_Setting")
_Result = TypeVar("_Result")


class Fold(NamedTuple):
    train: Index
    validation: Index


class Folds:
    """Validation positions are in the validation set if one is given, and otherwise in the training data."""

    def __init__(
        self,
        training: Data,
        task: Task,
        validation: Data | None,
        cv: Any,
        groups: Any,
        resample: Resampling | None,
        seed: int | None,
        test: Data | None = None,
    ) -> None:
        given = {"X and y": training, "validation": validation, "test": test}
        self.task = with_classes(task, *(_labels(name, data) for name, data in given.items() if data is not None))
        self.training, self.validation = training, validation or training
        self.has_classes = isinstance(task, Binary | Multiclass)
        self._resample, self._seed = resample, seed
        if resample is not None:
            _sampling.check_resampling("resample", resample)
            if not self.has_classes:
                raise InvalidInput("resample: it needs a binary or multiclass task")
        if validation is not None and (cv is not None or groups is not None):
            raise InvalidInput("Give either validation=, or cv= and groups=.")
        self.all_rows = np.arange(count_rows(training[1]))
        if validation is not None:
            pairs: Iterable[Any] = [(self.all_rows, np.arange(count_rows(validation[1])))]
        elif cv is None or isinstance(cv, numbers.Integral):
            pairs = self._k_folds(5 if cv is None else int(cv), groups)
        else:
            pairs = cv.split(*training, groups) if hasattr(cv, "split") else cv
        # Indexing turns masks into positions.
        self.each = [Fold(*pair) if validation else Fold(*(self.all_rows[rows] for rows in pair)) for pair in pairs]
        if not self.each or not all(len(rows) for fold in self.each for rows in fold):
            raise InvalidInput("cv: every fold needs training rows and validation rows")

    def fit(self, estimator: Any, params: Mapping[str, Any], rows: Index) -> Any:
        if self._resample is not None:
            rows = rows[_sampling.resample(take_rows(self.training[1], rows), self._resample, seed=self._seed)]
        model = build(estimator, params)
        model.fit(*(take_rows(data, rows) for data in self.training))
        return model

    def _k_folds(self, count: int, groups: Any) -> Iterator[Fold]:
        """Without groups, the folds of scikit-learn: runs of rows, taken class by class if there are classes."""
        rows = len(self.all_rows)
        if not 2 <= count <= rows:
            raise InvalidInput(f"cv: expected from 2 to {rows:,} folds, got {count}")
        if groups is not None:
            codes = codes_of("groups", groups, rows)
            fold_of = (np.argsort(-np.bincount(codes), kind="stable").argsort() % count)[codes]
        else:
            codes = codes_of("y", self.training[1]) if self.has_classes else np.zeros(rows, np.intp)
            first_row = np.unique(codes, return_index=True)[1][codes]
            order, dealt = first_row.argsort(kind="stable"), self.all_rows % count
            fold_of = np.empty(rows, np.intp)
            fold_of[order] = dealt[np.lexsort((dealt, first_row[order]))]
        return (Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count))


def try_each(
    attempt: Callable[[_Setting], _Result], settings: Sequence[_Setting], progress: bool | None
) -> Iterator[tuple[_Setting, _Result | Exception]]:
    """A setting that fails gives its error. If they all do, that is raised."""
    errors = []
    for setting in tqdm(settings, unit="model", leave=False, disable=None if progress is None else not progress):
        try:
            result: _Result | Exception = attempt(setting)
        except Exception as error:
            if isinstance(error, Error) and not isinstance(error, InvalidInput):
                raise  # The server's trouble is not the candidate's.
            errors.append(result := error)
        yield setting, result
    if len(errors) == len(settings):
        raise InvalidInput(f"Every candidate failed, the first with {describe_error(errors[0])}") from errors[0]


def pool(labels: Any, rows: Sequence[Index], outputs: Sequence[Outputs]) -> tuple[Any, Outputs]:
    """The folds' labels and outputs as one set. A row that is in several folds counts once."""
    distinct, first = np.unique(np.concatenate(rows), return_index=True)
    names = shared_columns(outputs)
    columns = {name: np.concatenate([each.columns[name] for each in outputs])[first] for name in names}
    return take_rows(labels, distinct), Outputs(outputs[0].task, columns)


def _labels(name: str, data: Data) -> Any:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InvalidInput(f"{name}: expected a pair (X, y)")
    features, labels = map(count_rows, data)
    if features != labels or not labels:
        raise InvalidInput(f"{name}: X has {features:,} rows and y has {labels:,}")
    return data[1]
