"""Decodes cells that hold several values: a list written as text, or a Spark ML vector."""

import numpy as np
import polars as pl

from ...core.limits import SCORED_CLASSES
from ..errors import FileError

_CELLS_LOOKED_AT = 100
# A list, a PostgreSQL array, a tuple, or NumPy's or PyTorch's repr. (1,250.50) is an accountant's negative number.
_LIST = r"(?s)^\s*(?:\[(.*)\]|\{([^:]*)\}|\((.*, .*)\)|(?:array|tensor)\(\[(.*)\][^\[\]]*\))\s*$"
_NUMPY_SCALAR = r"np\.\w+\(([^()]*)\)"
_ITEM = r"""'[^']*'|"[^"]*"|[^\s,]+"""
_SPARK_VECTOR = pl.Struct(
    {"type": pl.Int8, "size": pl.Int32, "indices": pl.List(pl.Int32), "values": pl.List(pl.Float64)}
)
_SPARK_VECTOR_IN_JSON = r'^\{"type": ?[01],.*"values": ?\['
_SPARSE = 0


def as_lists(cells: pl.Series) -> pl.Series:
    """Returns a column of lists if that is what the cells hold, and else the cells as they are."""
    if isinstance(cells.dtype, pl.Array):
        return cells.arr.to_list()
    if isinstance(cells.dtype, pl.Struct) and cells.dtype.to_schema().keys() == _SPARK_VECTOR.to_schema().keys():
        return _dense(cells)
    if cells.dtype != pl.String:
        return cells
    first = cells.drop_nulls().head(_CELLS_LOOKED_AT)
    if first.str.contains(_SPARK_VECTOR_IN_JSON).any():
        return _dense(cells.str.json_decode(_SPARK_VECTOR))
    if not first.str.contains(_LIST).any():
        return cells
    inside = cells.str.replace(_LIST, "$1$2$3$4").str.replace_all(_NUMPY_SCALAR, "$1")
    items = inside.set(~cells.str.contains(_LIST).fill_null(False), None).str.extract_all(_ITEM)
    return items.list.eval(pl.element().str.strip_chars("'\""))


def without_gaps(lists: pl.Series) -> pl.Series:
    """A missing list becomes a list of missing values, so that it is one bad row and not a bad column."""
    width = lists.list.len().max() if lists.has_nulls() else None
    if not isinstance(width, int):
        return lists
    return lists.fill_null(pl.lit([None] * width, lists.dtype))


def _dense(vectors: pl.Series) -> pl.Series:
    """Turns Spark ML vectors, which may be sparse in some rows and dense in others, into lists."""
    fields = vectors.struct.unnest()
    is_sparse = (fields["type"] == _SPARSE).fill_null(False)
    sparse = fields.filter(is_sparse)
    if sparse.is_empty():
        return fields["values"].alias(vectors.name)
    sizes = sparse["size"].unique().sort()
    if len(sizes) > 1 or sizes[0] > SCORED_CLASSES:
        raise FileError(
            f"column {vectors.name!r} has a vector of {sizes[-1]:,} values; "
            f"each needs one value for each class, and at most {SCORED_CLASSES:,}"
        )
    entries = sparse.select("indices", "values").with_row_index("row").filter(pl.col("indices").list.len() > 0)
    entries = entries.explode("indices", "values")
    matrix = np.zeros((sparse.height, sizes[0]))
    matrix[entries["row"].to_numpy(), entries["indices"].to_numpy()] = entries["values"].to_numpy()
    filled = pl.Series(matrix).arr.to_list().gather((is_sparse.cum_sum().cast(pl.Int64) - 1).clip(0))
    return filled.zip_with(is_sparse, fields["values"]).alias(vectors.name)
