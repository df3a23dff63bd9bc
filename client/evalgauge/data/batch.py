"""Turns a call's column arguments into a `Batch`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalgauge.columns import Batch, Column, slice_title
from evalgauge.data._arguments import argument
from evalgauge.data._arrays import BOOLEAN_NAMES
from evalgauge.data._libraries import from_anything, is_instance, named_columns, ordered_categories
from evalgauge.data._text import coded_text, is_all_text, text_column
from evalgauge.data.names import name_of
from evalgauge.data.times import times_column
from evalgauge.data.wire import row_numbers
from evalgauge.errors import InvalidInput

# A report lists no more values of a slice column than this, so a longer order is not sent.
_MOST_ORDERED_VALUES = 1_000


def make_batch(*, slices: Any = None, times: Any = None, **given: Any) -> Batch:
    """Encodes columns that are given as in `Client.record`, and leaves out those that are None."""
    given = {name: data for name, data in given.items() if data is not None}
    slice_data = _slice_data(slices)
    _check_indexes({**given, "times": times} | {slice_title(name): data for name, data in slice_data.items()})
    columns = {name: _numbers_for_booleans(_column(name, data)) for name, data in given.items()}
    if times is not None:
        with argument("times", is_column=True):
            rows = next((len(column.values) for column in columns.values()), 0)
            columns["times"] = _flattened(times_column(times, rows))
    return Batch(columns, {name: _slice_column(slice_title(name), data) for name, data in slice_data.items()})


def _slice_data(slices: Any) -> dict[str, Any]:
    if slices is None:
        return {}
    with argument("slices"):
        pairs = named_columns(slices)
        if pairs is None:
            raise TypeError(f'expected columns by name, such as {{"country": [...]}}, got {type(slices).__name__}')
        by_name = {name_of(name): data for name, data in pairs}
        if len(by_name) < len(pairs):
            raise ValueError("two columns have the same name")
        return by_name


def _slice_column(title: str, data: Any) -> Column:
    column, categories = _column(title, data), ordered_categories(data)
    if categories is None or not 0 < len(categories) <= _MOST_ORDERED_VALUES:
        return column
    # They are read as a column too, so that they get the same names as the rows' values.
    values, names = _column(title, categories)[:2]
    return column._replace(order=[name_of(value) if names is None else names[value] for value in values])


def _column(name: str, data: Any) -> Column:
    with argument(name, is_column=True):
        if name == "ids" and (ids := _plain_text_ids(data)):
            return ids
        column = _flattened(from_anything(data))
        if column.values.dtype.kind != "M":
            return column
        # Outside `times`, a date is a name, as of a slice or group.
        moments, codes = np.unique(column.values, return_inverse=True)
        texts = np.where(np.isnat(moments), None, np.datetime_as_string(moments, "auto"))  # type: ignore[call-overload]
        return coded_text(codes.reshape(column.values.shape), texts.tolist())


def _flattened(column: Column) -> Column:
    """Makes a matrix of width 1 flat."""
    if column.values.ndim == 1 or column.values.shape[1] > 1:
        return column
    if len(column.values) and not column.values.size:
        raise ValueError("its rows hold no values")
    return Column(column.values.reshape(-1), column.dictionary)


def _numbers_for_booleans(column: Column) -> Column:
    """Turns booleans with gaps into 0, 1 and NaN. Only slices keep the names, to match batches without gaps."""
    if column.dictionary is not BOOLEAN_NAMES:
        return column
    return Column(np.where(column.values < 0, np.nan, column.values), None, column.headings)


def _check_indexes(given: Mapping[str, Any]) -> None:
    """Refuses pandas columns whose indexes are reorderings of each other, since rows are paired by position."""
    seen: dict[str, Any] = {}
    for name, data in given.items():
        if not is_instance(data, "pandas", "Series", "DataFrame"):
            continue
        index = data.index
        if any(index.equals(other) for other in seen.values()):
            continue
        for other_name, other in seen.items():
            same_shape = len(index) == len(other) and index.nlevels == other.nlevels
            if same_shape and index.isin(other).all() and other.isin(index).all():
                raise InvalidInput(
                    f"{other_name} and {name} have the same pandas index in different orders, and rows are paired by "
                    "position. Align them with .reindex(), or pass .to_numpy() if the positions are right.",
                    name,
                )
        seen[name] = index


def _plain_text_ids(data: Any) -> Column | None:
    """Returns None unless every id is text. Ids seldom repeat, so this skips the search for equal values."""
    texts = _as_list(data)
    return text_column(row_numbers(len(texts)), texts) if texts and is_all_text(texts) else None


def _as_list(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return data
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return data.to_pylist() if "string" in str(data.type) else None
    if is_instance(data, "polars", "Series"):
        return None if data.dtype.is_numeric() else data.to_list()
    if isinstance(data, np.ndarray) or is_instance(data, "pandas", "Series", "Index"):
        return np.asanyarray(data).tolist() if data.ndim == 1 and data.dtype.kind in "OUT" else None
    return None
