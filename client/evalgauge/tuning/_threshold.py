"""A model that decides at a tuned threshold."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from evalgauge._estimators.models import build
from evalgauge._estimators.outputs import outputs_of
from evalgauge._estimators.rows import dense
from evalgauge.tasks import Task


class ThresholdedModel:
    """A model whose `predict` and `score` decide at the threshold of `task`. All else is passed on to `wrapped`."""

    # Pickles then name the public module, and outlive a move of this file.
    __module__ = "evalgauge.tuning"

    def __init__(self, wrapped: Any, task: Task) -> None:
        self.wrapped, self.task = wrapped, task

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(outputs_of(self.wrapped, X, self.task).columns["predictions"])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns accuracy, as scikit-learn's classifiers do: the share of rows that are wholly right."""
        predictions = self.predict(X)
        is_right = (predictions == dense(y).reshape(predictions.shape)).reshape(len(predictions), -1).all(1)
        return float(np.average(is_right, weights=sample_weight))

    def fit(self, X: Any, y: Any = None, **options: Any) -> Self:
        self.wrapped.fit(X, y, **options)
        return self

    def fit_predict(self, X: Any, y: Any = None, **options: Any) -> NDArray[Any]:
        return self.fit(X, y, **options).predict(X)

    def set_params(self, **params: Any) -> Self:
        self.wrapped.set_params(**params)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(build(self.wrapped, {}), self.task)

    def __sklearn_is_fitted__(self) -> bool:
        if hasattr(self.wrapped, "__sklearn_is_fitted__"):
            return bool(self.wrapped.__sklearn_is_fitted__())
        return any(name.endswith("_") for name in vars(self.wrapped))

    def __getattr__(self, name: str) -> Any:
        # Copying and pickling look for special methods, and must not find those of the wrapped model.
        if name == "wrapped" or (name.startswith(("__", "_repr_")) and name != "__sklearn_tags__"):
            raise AttributeError(name)
        return getattr(self.wrapped, name)

    def __getitem__(self, step: Any) -> Any:
        """Returns a step of a wrapped pipeline."""
        return self.wrapped[step]

    def __repr__(self) -> str:
        return f"ThresholdedModel({self.wrapped!r}, threshold={self.task.settings.get('threshold')!r})"
