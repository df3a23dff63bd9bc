"""Parquet."""

from collections.abc import Iterator
from typing import IO

import polars as pl

from .names import PLACE, Wanted, positions
from .table import Table


class Parquet(Table):
    place = "row"

    def __init__(self, file: IO[bytes], wanted: Wanted) -> None:
        whole = pl.scan_parquet(file, low_memory=True)
        found = positions(wanted, whole.collect_schema().names())
        self.names = list(found)
        self._wanted = whole.select(**{name: pl.nth(position) for name, position in found.items()})
        self._rows: int = whole.select(pl.len()).collect().item()
        self.first_row = repr(whole.head(1).collect().rows())
        self.share_read = 0.0

    def blocks(self) -> Iterator[pl.DataFrame]:
        done = 0
        for block in self._wanted.collect_batches():
            self.share_read = (done + block.height) / max(self._rows, 1)
            yield block.with_columns(pl.int_range(done + 1, done + 1 + block.height).alias(PLACE))
            done += block.height
