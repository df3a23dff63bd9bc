"""Makes the examples for `try_extremes`. Each is one row in the same form as the caller's data."""

import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from evalgauge._estimators.rows import count_rows, take_rows
from evalgauge.data._libraries import is_instance, table_columns
from evalgauge.errors import InvalidInput

# Near the top of what a 32-bit float holds.
_HUGE = 1e30
_NUMBERS = {"zero": 0, "missing": math.nan, "huge": _HUGE, "hugely negative": -_HUGE}
_TEXTS = {"empty": "", "missing": None, "huge": "never seen " * 10_000}


class Example(NamedTuple):
    name: str
    X: Any
    row: int | None = None  # where it is in the data, if it is a real one


def extreme_examples(X: Any, most_features: int) -> Iterator[Example]:
    """Yields the real rows at the ends of each feature's range, and the first row with features made extreme."""
    if not count_rows(X):
        raise InvalidInput("X has no rows.")
    if isinstance(X, list | tuple) and isinstance(X[0], list | tuple):
        X = np.array(X, object if any(isinstance(value, str) for value in X[0]) else None)
    first = take_rows(X, np.array([0]))
    everywhere: dict[str, dict[Any, Any]] = {}
    for key, title, values in _features(X, most_features):
        sizes = _numbers(values)
        extremes: Mapping[str, Any] = _NUMBERS
        if sizes is None:
            extremes = _TEXTS if any(isinstance(value, str) for value in values[:1000]) else {"missing": None}
        elif not np.isnan(sizes).all():
            for end, row in (("lowest", int(np.nanargmin(sizes))), ("highest", int(np.nanargmax(sizes)))):
                everywhere.setdefault(end, {})[key] = values[row]
                yield Example(f"{title} at its {end}", take_rows(X, np.array([row])), row)
        for name, value in extremes.items():
            everywhere.setdefault(name, {})[key] = value
            yield Example(f"{title} {name}", _changed(first, {key: value}))
    for name, changes in everywhere.items():
        if len(changes) > 1:
            yield Example(f"all features {name}", _changed(first, changes))


def _features(X: Any, most: int) -> list[tuple[Any, str, Any]]:
    """Returns each feature's key, title and values. If there are more than `most`, it picks evenly spaced ones."""

    def chosen(count: int) -> list[int]:
        return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()  # type: ignore[no-any-return]

    if is_instance(X, "pandas", "DataFrame") or is_instance(X, "polars", "DataFrame"):
        columns = table_columns(X) or []
        return [(columns[at][0], str(columns[at][0]), columns[at][1].to_numpy()) for at in chosen(len(columns))]
    if hasattr(X, "tocsc"):
        X = X.tocsc()
        return [(at, f"feature {at}", X[:, [at]].toarray().ravel()) for at in chosen(X.shape[1])]
    flat = np.asarray(X, object if isinstance(X, list | tuple) else None).reshape(count_rows(X), -1)
    return [(at, f"feature {at}", flat[:, at]) for at in chosen(flat.shape[1])]


def _numbers(values: Any) -> Any:
    """Returns the values as floats, or None if they are not numbers."""
    if values.dtype.kind not in "biufO" or any(isinstance(value, str) for value in values[:1000]):
        return None
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError):
        return None


def _changed(row: Any, changes: Mapping[Any, Any]) -> Any:
    """Returns a copy of a one-row X, with new values for the features whose keys are in `changes`."""
    if is_instance(row, "polars", "DataFrame"):
        return row.with_columns(sys.modules["polars"].Series(name, [value]) for name, value in changes.items())
    if is_instance(row, "pandas", "DataFrame"):
        row = row.copy()
        for name, value in changes.items():
            row[name] = value
        return row
    if isinstance(row, list):
        return [changes[0]]
    cells = np.array(row.toarray() if hasattr(row, "toarray") else row)
    if cells.dtype.kind != "f":
        cells = cells.astype(np.float64 if cells.dtype.kind in "biu" else object)
    for at, value in changes.items():
        cells.flat[at] = value
    return type(row)(cells) if hasattr(row, "toarray") else cells
