"""The column of ids. Ids seldom repeat, so text is passed on as it is, with no search for equal values."""

from typing import Any

import numpy as np

from evalgauge._data.batch import Column
from evalgauge._data.libraries import is_instance


def plain_text_ids(data: Any) -> Column | None:
    """The column, if every id is text. Numbers and gaps are left to the code that reads any column."""
    texts = _as_list(data)
    if not texts or not set(map(type, texts)) <= {str}:
        return None
    "".join(texts).encode()  # Protobuf takes only valid Unicode.
    return Column(np.arange(len(texts), dtype=np.int32), texts)


def is_plain_text(column: Column) -> bool:
    """Whether the dictionary is the rows themselves, in order."""
    values, dictionary = column.values, column.dictionary
    return dictionary is not None and np.array_equal(values, np.arange(len(dictionary)))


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
