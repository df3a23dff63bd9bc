"""Cuts rows into batches. Ranking rows are first sorted by group, on disk, so that no batch cuts a group."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from ..decoding.cells import keys_in
from ..formats.source import stacked
from ..formats.table import LINE

GROUP = "__group__"
"""The column that `sorted_by_group` adds and sorts by: the `LINE` of the first row of each row's group."""
_FIRST_LINE = "INSERT INTO groups VALUES (?, ?) ON CONFLICT DO UPDATE SET line = line RETURNING line"


def in_batches(blocks: Iterable[pl.DataFrame], size_for: Callable[[pl.DataFrame], int]) -> Iterator[pl.DataFrame]:
    """`size_for` gives the rows in a batch, from the first block. A batch runs on to the end of its last group."""
    size, waiting = 0, None
    for block in blocks:
        size = size or size_for(block)
        waiting = block if waiting is None else stacked([waiting, block])
        while waiting.height > size:
            end = size
            if GROUP in block.columns:
                end = int(waiting[GROUP].search_sorted(waiting[GROUP][size - 1], "right"))
            yield waiting.head(end)
            waiting = waiting.slice(end)
    if waiting is not None and waiting.height:
        yield waiting


def sorted_by_group(
    blocks: Iterable[pl.DataFrame], heading: str, span_for: Callable[[pl.DataFrame], int]
) -> Iterator[pl.DataFrame]:
    """An external bucket sort. Groups come in the order of their first rows, and each is whole in one block.

    A bucket has the groups that begin within a span of lines, which `span_for` gives from the first block.
    """
    with tempfile.TemporaryDirectory(prefix="evalgauge-") as scratch, closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE groups (name TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID")
        span = 0
        for number, block in enumerate(blocks):
            span = span or span_for(block)
            names = keys_in(block[heading]).fill_null("")
            firsts = pl.DataFrame({"name": names, "line": block[LINE]}).unique("name", keep="first")
            lines = pl.Series([seen.execute(_FIRST_LINE, first).fetchone()[0] for first in firsts.iter_rows()])
            block = block.with_columns(names.replace_strict(firsts["name"], lines).alias(GROUP))
            for (bucket,), rows in block.group_by((pl.col(GROUP) // span).alias("__bucket__")):
                folder = Path(scratch, f"{bucket:012}")
                folder.mkdir(exist_ok=True)
                rows.select(block.columns).write_ipc(folder / str(number), compression="lz4")
        for folder in sorted(Path(scratch).iterdir()):
            yield stacked(pl.read_ipc(file.read_bytes()) for file in folder.iterdir()).sort(GROUP, LINE)
