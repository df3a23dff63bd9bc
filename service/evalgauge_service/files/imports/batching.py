"""Cuts rows into batches, and brings the rows of each ranking group together, on disk, so that no batch cuts one."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from ..decoding.cells import keys_in
from ..formats.headers import PLACE
from ..formats.source import stacked

GROUP = "__group__"
"""The column that `group_by_group` adds: the `PLACE` of the first row of each row's group. It never falls."""
_FIRST_PLACE = "INSERT INTO groups VALUES (?, ?) ON CONFLICT DO UPDATE SET place = place RETURNING place"


def in_batches(blocks: Iterable[pl.DataFrame], size_for: Callable[[pl.DataFrame], int]) -> Iterator[pl.DataFrame]:
    """`size_for` gives the rows in a batch, from the first block. A batch runs on to the end of its last group."""
    size, waiting = 0, None
    for block in blocks:
        size = size or size_for(block)
        waiting = block if waiting is None else stacked([waiting, block])
        while waiting.height > size:
            end = (
                int(waiting[GROUP].search_sorted(waiting[GROUP][size - 1], "right")) if GROUP in block.columns else size
            )
            yield waiting.head(end)
            waiting = waiting.slice(end)
    if waiting is not None and waiting.height:
        yield waiting


def group_by_group(
    blocks: Iterable[pl.DataFrame], column: str, span_for: Callable[[pl.DataFrame], int]
) -> Iterator[pl.DataFrame]:
    """Groups in order of their first row. Each block has those that begin within a span of lines."""
    with tempfile.TemporaryDirectory(prefix="evalgauge-") as scratch, closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE groups (name TEXT PRIMARY KEY, place INTEGER) WITHOUT ROWID")
        span = 0
        for number, block in enumerate(blocks):
            span = span or span_for(block)
            names = keys_in(block[column]).fill_null("")
            firsts = pl.DataFrame({"name": names, "place": block[PLACE]}).unique("name", keep="first")
            places = pl.Series([seen.execute(_FIRST_PLACE, first).fetchone()[0] for first in firsts.iter_rows()])
            block = block.with_columns(names.replace_strict(firsts["name"], places).alias(GROUP))
            for (part,), rows in block.group_by((pl.col(GROUP) // span).alias("__part__")):
                folder = Path(scratch, f"{part:012}")
                folder.mkdir(exist_ok=True)
                rows.select(block.columns).write_ipc(folder / str(number), compression="lz4")
        for folder in sorted(Path(scratch).iterdir()):
            yield stacked(pl.read_ipc(file.read_bytes()) for file in folder.iterdir()).sort(GROUP, PLACE)
