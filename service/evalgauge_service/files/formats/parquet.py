"""Reads Parquet. Columns keep their types, except that bytes and categories become text."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from .headers import Wanted, column_indexes, loose_name
from .table import LINE, Table

_CELLS_LOOKED_AT = 1000
_NO_TEXT = re.compile("[\0-\x08\N{REPLACEMENT CHARACTER}]")


class Parquet(Table):
    line_noun = "row"

    def __init__(self, file: IO[bytes], wanted: Wanted) -> None:
        whole = pl.scan_parquet(file, low_memory=True)
        found = column_indexes(wanted, whole.collect_schema().names())
        self.names = list(found)
        self._wanted = whole.select(**{name: pl.nth(position) for name, position in found.items()})
        self._wanted = self._wanted.with_columns(
            self._as_text(name, dtype)
            for name, dtype in self._wanted.collect_schema().items()
            if dtype in (pl.Binary, pl.Categorical, pl.Enum)
        )
        self._rows: int = whole.select(pl.len()).collect().item()
        first = whole.head(1).collect()
        self.first_row = repr(first.rows())
        self.first_cells = {loose_name(cells.name): cell for cells in first for cell in cells.to_list()}
        self.share_read = 0.0

    def blocks(self) -> Iterator[pl.DataFrame]:
        done = 0
        for block in self._wanted.collect_batches():
            self.share_read = (done + block.height) / max(self._rows, 1)
            yield block.with_columns(pl.int_range(done + 1, done + 1 + block.height).alias(LINE))
            done += block.height

    def _as_text(self, name: str, dtype: pl.DataType) -> pl.Expr:
        column = pl.nth(self.names.index(name))
        if dtype == pl.Binary:
            # Polars gives UUIDs as plain bytes, just as it does the text of old writers such as Impala.
            first = self._wanted.select(column.drop_nulls().head(_CELLS_LOOKED_AT)).collect().to_series()
            if any(_NO_TEXT.search(cell.decode(errors="replace")) for cell in first):
                # Bytes of another length than a UUID's, such as a hash, stay plain hexadecimal.
                digits = column.bin.encode("hex")
                return digits.str.replace(r"^(.{8})(.{4})(.{4})(.{4})(.{12})$", "$1-$2-$3-$4-$5")
        return column.cast(pl.String)
