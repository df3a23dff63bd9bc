"""Makes fresh copies of a model, and reads scikit-learn's tags on it, also through a pipeline or meta-estimator."""

import copy
from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

# Where a fitted search, stack or other wrapper keeps the model whose decision function it passes on.
_INNER_MODELS = ("best_estimator_", "final_estimator_", "estimator_")


@runtime_checkable
class Model(Protocol):
    """Anything with `predict`. A classifier's `predict_proba` or `decision_function` is used too, with `classes_`."""

    def predict(self, X: Any, /) -> Any: ...


def build(estimator: Any, params: Mapping[str, Any]) -> Any:
    """Returns an unfitted model, from one to copy or from a class or function that makes one."""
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
    """Does what `sklearn.base.clone` does, and deep-copies anything that is no estimator."""
    if isinstance(value, type):
        return value
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    if hasattr(value, "get_params"):
        return type(value)(**{name: _clone(each) for name, each in value.get_params(deep=False).items()})
    return type(value)(map(_clone, value)) if type(value) in (list, tuple) else copy.deepcopy(value)


def is_pairwise(model: Any) -> bool:
    """Whether X is a precomputed kernel or distance matrix, with a column for each training row."""
    if tags := _tags(model):
        return bool(tags.input_tags.pairwise)
    # Before scikit-learn 1.6, tags were a dict.
    return hasattr(model, "_get_tags") and bool(model._get_tags().get("pairwise"))


def is_outlier_detector(model: Any) -> bool:
    tags = _tags(model)
    return (tags.estimator_type if tags else getattr(model, "_estimator_type", None)) == "outlier_detector"


def is_one_vs_one(model: Any) -> bool:
    """Whether `decision_function` has a column for each pair of classes. With three classes its shape cannot tell."""
    if hasattr(model, "decision_function_shape"):
        return bool(model.decision_function_shape == "ovo")
    if hasattr(model, "estimator_weights_"):
        return False  # Boosting counts its members' votes.
    inner = next((getattr(model, name) for name in _INNER_MODELS if hasattr(model, name)), None)
    if inner is None and isinstance(getattr(model, "steps", None), list | tuple):
        inner = model.steps[-1][1]
    return inner is not None and is_one_vs_one(inner)


def _tags(model: Any) -> Any:
    try:
        return model.__sklearn_tags__()
    except AttributeError:
        # It has no tags, or it wraps a model that has none.
        return None
