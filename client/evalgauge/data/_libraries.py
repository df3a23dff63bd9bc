"""Makes columns from the containers of pandas, Polars, Arrow, PyTorch and SciPy.

A library is looked up in `sys.modules` and never imported: if the caller has one of its objects, it is loaded.
"""

import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

from evalgauge.columns import Column
from evalgauge.data._arrays import from_array, from_categories, from_objects, reshaped, side_by_side, with_missing

# Most arguments have one of these, and belong to no other library.
_PLAIN_TYPES = frozenset({list, tuple, np.ndarray, type(None)})


def is_instance(data: object, library: str, *classes: str) -> bool:
    if type(data) in _PLAIN_TYPES or (module := sys.modules.get(library)) is None:
        return False
    return isinstance(data, tuple(getattr(module, name, ()) for name in classes))


def from_anything(data: Any) -> Column:
    if isinstance(data, np.ndarray):
        return from_array(data)
    if isinstance(data, list | tuple):
        return from_objects(data)
    if (table := table_columns(data)) is not None:
        return _from_table(data, table)
    if is_instance(data, "pandas", "Series", "Index", "Categorical") or is_instance(
        data, "pandas.api.extensions", "ExtensionArray"
    ):
        return _from_pandas(data)
    if is_instance(data, "polars", "Series"):
        return _from_polars(data)
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(data)
    if is_instance(data, "torch", "Tensor"):
        return _from_torch(data)
    if hasattr(data, "toarray"):  # SciPy's sparse matrices
        return from_array(data.toarray())
    if hasattr(data, "__array__") and not isinstance(data, np.generic):
        return from_array(np.asarray(data))
    if isinstance(data, str | bytes | Mapping | Set) or not isinstance(data, Iterable):
        raise TypeError(f"expected a list, array or column with one entry per row, got {type(data).__name__}")
    return from_objects(list(data))


def table_columns(data: Any) -> list[tuple[Any, Any]] | None:
    """Returns the headings and columns of a table, or None if it is not a table."""
    if is_instance(data, "pandas", "DataFrame"):
        return list(data.items())
    if is_instance(data, "polars", "DataFrame"):
        return [(column.name, column) for column in data.get_columns()]
    if is_instance(data, "pyarrow", "Table", "RecordBatch"):
        return list(zip(data.schema.names, data.columns, strict=True))
    return None


def named_columns(data: Any) -> list[tuple[Any, Any]] | None:
    """Returns the names and columns of a dict or a table, or None if it is neither."""
    return list(data.items()) if isinstance(data, Mapping) else table_columns(data)


def ordered_categories(data: Any) -> Any:
    """Returns the categories of a column whose type puts them in order, or else None."""
    if type(data) in _PLAIN_TYPES:
        return None
    dtype = getattr(data, "dtype", None)
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        return data.dtype.categories if data.dtype.ordered else None
    if is_instance(dtype, "polars", "Enum"):
        return data.dtype.categories
    if is_instance(data, "pyarrow", "Array", "ChunkedArray") and getattr(data.type, "ordered", False):
        return (data.combine_chunks() if is_instance(data, "pyarrow", "ChunkedArray") else data).dictionary
    return None


def _from_table(table: Any, columns: list[tuple[Any, Any]]) -> Column:
    dtypes = set(table.dtypes) if is_instance(table, "pandas", "DataFrame") else set()
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        matrix = from_array(table.to_numpy())
    else:
        matrix = side_by_side([from_anything(column) for _, column in columns])
    headings = [heading for heading, _ in columns]
    if len(headings) > 1 and all(isinstance(heading, str) for heading in headings):
        "".join(headings).encode()  # Protobuf takes only valid Unicode.
        return matrix._replace(headings=headings)
    return matrix


def _from_pandas(data: Any) -> Column:
    dtype = data.dtype
    if isinstance(dtype, np.dtype):
        return from_array(data.to_numpy())
    array = getattr(data, "array", data)
    if is_instance(dtype, "pandas", "CategoricalDtype"):
        return from_categories(array.codes, _from_pandas(array.categories))
    if is_instance(array, "pandas.arrays", "ArrowExtensionArray"):
        return _from_arrow(array.__arrow_array__())
    if is_instance(dtype, "pandas", "DatetimeTZDtype"):
        return from_array(array.tz_convert(None).to_numpy())
    if is_instance(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return with_missing(from_array(filled), array.isna())
    return from_array(np.asarray(array))


def _from_polars(series: Any) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        distinct = series.drop_nulls().unique(maintain_order=True).cast(polars.String)
        codes = series.cast(polars.Enum(distinct)).to_physical().cast(polars.Int32).fill_null(-1)
        return from_categories(codes.to_numpy(), from_objects(distinct.to_list()))
    if dtype.is_float() or dtype in (polars.Datetime, polars.Date):
        return from_array(series.to_numpy())
    if dtype == polars.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        if not series.null_count():
            return from_array(series.to_numpy())
        return with_missing(from_array(series.fill_null(strategy="zero").to_numpy()), series.is_null().to_numpy())
    if dtype in (polars.List, polars.Array) and not series.null_count():
        widths = series.list.len().unique().to_list() if dtype == polars.List else [dtype.size]
        if len(widths) == 1 and widths[0] and len(series):
            return reshaped(_from_polars(series.explode()), (len(series), widths[0]))
    return from_objects(series.to_list())


def _from_arrow(array: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    types = arrow.types
    if isinstance(array, arrow.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if types.is_string(array.type) or types.is_large_string(array.type):
        array = array.dictionary_encode()
    kind = array.type
    if types.is_dictionary(kind):
        codes = array.indices.cast("int32").fill_null(-1).to_numpy()
        return from_categories(codes, from_objects(array.dictionary.to_pylist()))
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_date(kind):
        return from_array(array.to_numpy(zero_copy_only=False))
    if types.is_integer(kind) or types.is_boolean(kind):
        if not array.null_count:
            return from_array(array.to_numpy(zero_copy_only=False))
        filled = array.fill_null(False if types.is_boolean(kind) else 0).to_numpy(zero_copy_only=False)
        return with_missing(from_array(filled), array.is_null().to_numpy(zero_copy_only=False))
    if (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)) and not array.null_count:
        widths = array.value_lengths().unique().to_pylist()
        if len(widths) == 1:
            return reshaped(_from_arrow(array.flatten()), (len(array), widths[0]))
    return from_objects(array.to_pylist())


def _from_torch(tensor: Any) -> Column:
    tensor = tensor.detach().to_dense().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return from_array(tensor.numpy(force=True))
