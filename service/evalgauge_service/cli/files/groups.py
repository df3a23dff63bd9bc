"""Brings the rows of each ranking group together, on disk, so that no batch cuts one."""

import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import polars as pl

from .cells import trimmed
from .names import PLACE

UNIT = "__unit__"
"""The column that is equal for rows that must share a batch. It never falls."""
_FIRST_PLACE = "INSERT INTO groups VALUES (?, ?) ON CONFLICT DO UPDATE SET place = place RETURNING place"


def row_by_row(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    return (block.with_columns(pl.col(PLACE).alias(UNIT)) for block in blocks)


def group_by_group(blocks: Iterable[pl.DataFrame], column: str, span: int) -> Iterator[pl.DataFrame]:
    """Groups in order of their first row, in blocks of those that begin within `span` lines."""
    with tempfile.TemporaryDirectory(prefix="evalgauge-") as scratch, closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE groups (name TEXT PRIMARY KEY, place INTEGER) WITHOUT ROWID")
        for number, block in enumerate(blocks):
            names = trimmed(block[column].cast(pl.String)).fill_null("")
            firsts = pl.DataFrame({"name": names, "place": block[PLACE]}).unique("name", keep="first")
            places = pl.Series([seen.execute(_FIRST_PLACE, first).fetchone()[0] for first in firsts.iter_rows()])
            block = block.with_columns(names.replace_strict(firsts["name"], places).alias(UNIT))
            for (part,), rows in block.group_by((pl.col(UNIT) // span).alias("__part__")):
                folder = Path(scratch, f"{part:012}")
                folder.mkdir(exist_ok=True)
                rows.select(block.columns).write_ipc(folder / str(number), compression="lz4")
        for folder in sorted(Path(scratch).iterdir()):
            yield pl.concat(pl.read_ipc(file.read_bytes()) for file in folder.iterdir()).sort(UNIT, PLACE)
