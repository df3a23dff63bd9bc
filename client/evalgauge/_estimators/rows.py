"""Counts and takes the rows of a list, array, sparse matrix or table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def count_rows(data: Any) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)


def dense(data: Any) -> NDArray[Any]:
    return np.asarray(data.toarray() if hasattr(data, "toarray") else data)


def take_columns(matrix: Any, index: NDArray[np.intp]) -> Any:
    """Takes columns by position, and drops a table's headings."""
    return (matrix.tocsr() if hasattr(matrix, "tocsr") else np.asarray(matrix))[:, index]


def take_rows(data: Any, index: NDArray[np.intp]) -> Any:
    """Takes rows by position, in the same kind of container, whatever a pandas index says."""
    if hasattr(data, "iloc"):
        return data.iloc[index]
    if hasattr(data, "tocsr"):
        return data.tocsr()[index]
    if isinstance(data, Sequence):
        return [data[row] for row in index.tolist()]
    return data.take(index) if type(data).__module__.startswith("pyarrow") else data[index]
