"""What scikit-learn's tags and attributes say about a model, also from inside a pipeline or a meta-estimator."""

from typing import Any

# Where a fitted search, stack or other wrapper keeps the model whose decision function it passes on.
_INNER_MODELS = ("best_estimator_", "final_estimator_", "estimator_")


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
