"""The warning that a slice column is cut too finely to say anything."""

from collections.abc import Mapping

from ..columns.classes import number_in
from ..errors import quote
from ..tasks.slices import OTHER
from .registry import Finding, ReportContext, report_warning

_MANY_VALUES = 30
_TINY_SLICE = 3


@report_warning(
    "TOO_MANY_SLICE_VALUES",
    None,
    f"A slice column has {_MANY_VALUES} values or more, and most of its rows are in `{OTHER}` or in slices of up to "
    f"{_TINY_SLICE} rows.",
)
def too_many_slice_values(context: ReportContext) -> Finding | None:
    found = {column: rows for column, rows in context.slice_sizes.items() if _is_too_fine(rows)}
    if not found:
        return None
    message = " ".join(_cause(column, rows) for column, rows in found.items())
    return Finding("warning", message, {"columns": len(found), "values": max(map(len, found.values()))})


def _is_too_fine(sizes: Mapping[str, float]) -> bool:
    scattered = sum(size for value, size in sizes.items() if size <= _TINY_SLICE or value == OTHER)
    return len(sizes) >= _MANY_VALUES and 2 * scattered > sum(sizes.values())


def _cause(column: str, sizes: Mapping[str, float]) -> str:
    count = f"over {len(sizes) - 1:,}" if OTHER in sizes else f"{len(sizes):,}"
    found = f"The slice column {quote(column)} has {count} values, with too few rows each to judge."
    if 2 * sum("." in value and number_in(value) is not None for value in sizes) > len(sizes):
        return f"{found} It looks continuous: cut it into a few bins first, as pandas.qcut does."
    return f"{found} If it is an id, a time or a continuous number, put its values into a few groups or bins first."
