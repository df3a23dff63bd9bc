"""Cross-validation for searches and curves: makes the folds, trains a model on each, and collects its outputs."""

import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from tqdm import tqdm

from evalgauge._estimators.models import build, describe_error, is_pairwise
from evalgauge._estimators.outputs import Outputs, outputs_of, shared_columns, with_classes
from evalgauge._estimators.rows import count_rows, take_columns, take_rows
from evalgauge.errors import Error, InvalidInput
from evalgauge.tasks import Task
from evalgauge.tuning import _sampling
from evalgauge.tuning._margins import with_margins
from evalgauge.tuning._sampling import Index, Resampling, codes_of

XAndY: TypeAlias = tuple[Any, Any]
_Setting = TypeVar("_Setting")
_Result = TypeVar("_Result")


class Fold(NamedTuple):
    """The positions of one fold's training and validation rows."""

    train: Index
    validation: Index


class Fitted(NamedTuple):
    model: Any
    kernel_columns: Index | None  # For a precomputed kernel: the rows that the model was trained on.

    def outputs(self, X: Any, task: Task) -> Outputs:
        X = X if self.kernel_columns is None else take_columns(X, self.kernel_columns)
        return with_margins(outputs_of(self.model, X, task), self.model, X)


class FoldRows(NamedTuple):
    """Rows of all the folds, one fold after another, as the columns of `compare` and `diagnose`."""

    labels: Any
    folds: Index
    repeats: Any  # Whether each row was in an earlier fold too.

    @classmethod
    def of(cls, y: Any, by_fold: Sequence[Index]) -> "FoldRows":
        rows = np.concatenate(by_fold)
        repeats = np.ones(len(rows), bool)
        repeats[np.unique(rows, return_index=True)[1]] = False
        return cls(take_rows(y, rows), np.arange(len(by_fold)).repeat([len(each) for each in by_fold]), repeats)


class Folds:
    """The caller's data and `each` of its folds. A validation set makes one fold, whose positions are in that set."""

    def __init__(
        self,
        training: XAndY,
        task: Task,
        validation: XAndY | None,
        cv: Any,
        groups: Any,
        resample: Resampling | None,
        seed: int | None,
        test: XAndY | None = None,
    ) -> None:
        given = {"X and y": training, "validation": validation, "test": test}
        self.task = with_classes(task, *(_labels(name, data) for name, data in given.items() if data is not None))
        self.training, self.validation = training, validation or training
        self.has_classes = task.target_type == "class"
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
        self.validation_rows = FoldRows.of(self.validation[1], [fold.validation for fold in self.each])
        self._matrices = {name: data[0] for name, data in given.items() if data is not None}

    def fit(self, estimator: Any, params: Mapping[str, Any], rows: Index) -> Fitted:
        model = build(estimator, params)
        if self._resample is not None:
            rows = rows[_sampling.resample(take_rows(self.training[1], rows), self._resample, seed=self._seed)]
        X, y = (take_rows(data, rows) for data in self.training)
        kernel_columns = rows if is_pairwise(model) else None
        if kernel_columns is not None:
            self._check_kernels()
            X = take_columns(X, kernel_columns)
        model.fit(X, y)
        return Fitted(model, kernel_columns)

    def _check_kernels(self) -> None:
        if self._resample is not None:
            # The final model would expect a kernel whose columns are the resampled rows, which the caller never sees.
            raise InvalidInput("resample: it cannot be used with a precomputed kernel or distances; weight the classes")
        for name, matrix in self._matrices.items():
            if np.shape(matrix)[1:] != self.all_rows.shape:
                raise InvalidInput(
                    f"{name}: a precomputed kernel or distance matrix needs a column for each of the "
                    f"{len(self.all_rows):,} training rows"
                )

    def _k_folds(self, count: int, groups: Any) -> Iterator[Fold]:
        """Without groups, gives the folds of scikit-learn's KFold, or of StratifiedKFold if there are classes."""
        rows = len(self.all_rows)
        if not 2 <= count <= rows:
            raise InvalidInput(f"cv: expected from 2 to {rows:,} folds, got {count}")
        if groups is not None:
            codes = codes_of("groups", groups, rows)
            # The groups are dealt to the folds in turn, largest first.
            size_rank = np.argsort(-np.bincount(codes), kind="stable").argsort()
            fold_of = (size_rank % count)[codes]
        else:
            codes = codes_of("y", self.training[1]) if self.has_classes else np.zeros(rows, np.intp)
            # With the rows sorted by class, dealing them in turn says how many of a class each fold gets.
            # The folds then take that class's rows in consecutive runs.
            first_row = np.unique(codes, return_index=True)[1][codes]
            order, dealt = first_row.argsort(kind="stable"), self.all_rows % count
            fold_of = np.empty(rows, np.intp)
            fold_of[order] = dealt[np.lexsort((dealt, first_row[order]))]
        return (Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count))


def try_each(
    attempt: Callable[[_Setting], _Result], settings: Sequence[_Setting], progress: bool | None
) -> Iterator[tuple[_Setting, _Result | Exception]]:
    """Yields each setting with its result, or with its error if it fails. Raises at the end if they all failed."""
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


def concatenated(by_fold: Sequence[Outputs]) -> Outputs:
    """Concatenates the folds' outputs, in the order of `FoldRows`."""
    columns = {name: np.concatenate([each.columns[name] for each in by_fold]) for name in shared_columns(by_fold)}
    if all(each.margins is None for each in by_fold):
        return Outputs(by_fold[0].task, columns)
    # Rows are ranked only within a fold, so one fold's probabilities can stand beside another's margins.
    margins = np.concatenate([each.columns["scores"] if each.margins is None else each.margins for each in by_fold])
    return Outputs(by_fold[0].task, columns, margins)


def _labels(name: str, data: XAndY) -> Any:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InvalidInput(f"{name}: expected a pair (X, y)")
    features, labels = map(count_rows, data)
    if features != labels or not labels:
        raise InvalidInput(f"{name}: X has {features:,} rows and y has {labels:,}")
    return data[1]
