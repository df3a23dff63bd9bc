"""What a model is, how a fresh one is made, and how its failure is told."""

import copy
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable


@runtime_checkable
class Model(Protocol):
    """Anything with `predict`. A classifier's `predict_proba` or `decision_function` is used too, with `classes_`."""

    def predict(self, X: Any, /) -> Any: ...


def build(estimator: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted model, from one to copy or from a class or function that makes one."""
    params = {name: _clone(value) for name, value in params.items()}
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        return estimator(**params)
    model = _clone(estimator)
    if params:
        model.set_params(**params)
    return model


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def _clone(value: Any) -> Any:
    if isinstance(value, type):
        return value
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    if hasattr(value, "get_params"):
        return type(value)(**{name: _clone(each) for name, each in value.get_params(deep=False).items()})
    return type(value)(map(_clone, value)) if type(value) in (list, tuple) else copy.deepcopy(value)
