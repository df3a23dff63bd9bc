"""Reads TREC's run and judgement (qrels) files, which have no header, and white space between their cells."""

import re
from typing import IO

import polars as pl

from ..errors import FileError
from .headers import Wanted, column_indexes, loose_name
from .table import LINE, TextTable

_RUN = ("query", "iteration", "document", "rank", "score", "run")
_JUDGEMENTS = ("query", "iteration", "document", "relevance")
DEFAULT_COLUMNS = {"groups": ("query",), "ids": ("document",), "scores": ("score",), "labels": ("relevance",)}
_LINES = {
    _RUN: re.compile(r"\s*\S+\s+(?:[Qq]0|\d+)\s+\S+\s+\d+\s+[-+]?[\d.]+(?:[eE][-+]?\d+)?\s+\S+\s*"),
    _JUDGEMENTS: re.compile(r"\s*\S+\s+(?:[Qq]0|[\d.]+)\s+\S+\s+-?[\d.]+\s*"),
}
_LINES_LOOKED_AT = 3


def trec_columns(head: str, wanted: Wanted) -> tuple[str, ...] | None:
    """The names that the file's columns go by, if it is a TREC file."""
    lines = [line for line in head.lstrip().split("\n", _LINES_LOOKED_AT)[:_LINES_LOOKED_AT] if line.strip()]
    is_header = not set(map(loose_name, wanted.names)).isdisjoint(map(loose_name, lines[0].split()))
    fitting = (columns for columns, shape in _LINES.items() if all(map(shape.fullmatch, lines)))
    return None if is_header else next(fitting, None)


class Trec(TextTable):
    def __init__(self, head: str, rest: IO[str], wanted: Wanted, may_grow: bool, columns: tuple[str, ...]) -> None:
        super().__init__(head, rest, 1, may_grow)
        self._columns, self._indexes = columns, column_indexes(wanted, columns)
        self.names = list(self._indexes)

    def _rows(self, text: str, first_line: int) -> pl.DataFrame:
        cells = pl.Series("cells", text.split("\n")).str.extract_all(r"\S+")
        rows = cells.to_frame().with_columns(pl.int_range(first_line, first_line + len(cells)).alias(LINE))
        misfits = rows.filter(~cells.list.len().is_in([0, len(self._columns)]))
        if misfits.height:
            raise FileError(
                f"line {misfits[LINE][0]:,} has {len(misfits['cells'][0])} cells, where this TREC file has "
                f"{len(self._columns)}: {', '.join(self._columns)}"
            )
        columns = {name: pl.col("cells").list.get(position) for name, position in self._indexes.items()}
        return rows.filter(cells.list.len() > 0).select(LINE, **columns)
