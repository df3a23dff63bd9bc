"""Writes index runs, merges them in tiers, and deletes those that have expired."""

import time
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...core.numeric.arrays import run_starts
from ...store import Cursor, Database, Superseded, index_runs, progress
from ...store.blobs import BYTES_PER_WRITE, Write
from ...store.database import new_id
from ...store.index_runs import PAGE_TABLES, IndexRun, State
from ..segments import packing
from ..segments.packing import ColumnPacking, Packing
from ..segments.tables import Table, concat, last_of_each, length, number_rows, take
from . import bloom_filter
from .index import Index, page_numbers, read_pages, to_stored

_PAGE_BYTES = 16 * 2**10
_MERGED_AT_ONCE = 8 * 2**20
_FAN_IN = 8
_PAGES_DELETED_AT_ONCE = 1_000
# A run that has not been written to for this long was left by a process that died.
_ABANDONED_AFTER = 120
# Every byte of a key is kept, so that no entry is packed into nothing.
_KEY = ColumnPacking("key", "<u8", (), bytes(8), b"\1" * 8)


class RunWriter:
    """Writes one run. Its pages are stored in short transactions as they come, and are not read until `commit`."""

    def __init__(self, write: Write, model_id: int, run: IndexRun) -> None:
        self._write, self._model_id, self.run = write, model_id, run
        self._filter = bloom_filter.FilterWriter(run.filter_words)
        self._pages: tuple[dict[int, bytes], dict[int, bytes]] = ({}, {})  # in the order of PAGE_TABLES
        self._bytes = 0
        self._is_new = True

    @classmethod
    def of(cls, write: Write, model_id: int, list_name: str, position: int, entries: Table, now: float) -> "RunWriter":
        """Writes a table that has each entry once."""
        stored = to_stored(take(entries, entries["key"].argsort()))
        deadline, columns = int(stored["deadline"].max()), packing.packing_of(stored)
        writer = cls(write, model_id, new_run(list_name, position, length(stored), deadline, columns, "staged"))
        writer.add(stored, now)
        writer.finish()
        return writer

    def add(self, stored: Table, now: float) -> None:
        """Adds entries in their stored form and in order of key. They must fill whole pages, after all so far."""
        matrix = packing.pack_rows(packing.from_json(self.run.packing), stored)
        numbers = page_numbers(stored["key"], self.run.page_bits)
        starts = run_starts(numbers).tolist()
        self._pages[1].update(self._filter.add(stored["key"]))
        self.run = self.run._replace(row_count=self.run.row_count + len(matrix))
        for page, start, end in zip(numbers[starts].tolist(), starts, [*starts[1:], None], strict=True):
            if self._bytes >= BYTES_PER_WRITE:
                self.stage(now)
            self._pages[0][page] = matrix[start:end].tobytes()
            self._bytes += len(self._pages[0][page])

    def stage(self, now: float) -> None:
        self.run = self.run._replace(touched=int(now))
        self._write(partial(self._save, state=self.run.state))
        self._pages, self._bytes, self._is_new = ({}, {}), 0, False

    def finish(self) -> None:
        self._pages[1].update(self._filter.finish())

    def commit(self, cursor: Cursor) -> None:
        self._save(cursor, "live")

    def _save(self, cursor: Cursor, state: State) -> None:
        index_runs.save(cursor, self._model_id, self.run._replace(state=state), self._is_new)
        for table, pages in zip(PAGE_TABLES, self._pages, strict=True):
            index_runs.insert_pages(cursor, table, self._model_id, self.run.id, pages)


def new_run(list_name: str, position: int, most_rows: int, deadline: int, columns: Packing, state: State) -> IndexRun:
    """Describes a run that is about to be written."""
    columns = (_KEY, *columns[1:])
    sizes = top_bits(most_rows * packing.packed_width(columns), _PAGE_BYTES), bloom_filter.words_for(most_rows)
    return IndexRun(new_id(), list_name, position, *sizes, 0, deadline, packing.to_json(columns), state, 0)


def compact(database: Database, index: Index, model_id: int, now: float) -> Iterator[None]:
    """Merges runs, and deletes the expired and the abandoned ones. It yields between transactions."""
    with database.read() as cursor:
        runs, expired_until = index_runs.of_model(cursor, model_id), progress.of_model(cursor, model_id).expired_until
    unused = [run for run in runs if run.state == "live" and run.deadline <= expired_until]
    unused += [run for run in runs if run.state in ("staged", "merging") and abs(now - run.touched) > _ABANDONED_AFTER]
    if unused:
        database.write(partial(index_runs.retire, model_id=model_id, runs=unused))
    yield from _delete(database, index, model_id, unused + [run for run in runs if run.state == "retired"])
    runs = [run for run in runs if run not in unused]
    # Another replica may be at work on a list.
    for list_name in {run.list for run in runs} - {run.list for run in runs if run.state == "merging"}:
        if crowd := _runs_to_merge([run for run in runs if (run.list, run.state) == (list_name, "live")]):
            yield from _merge(database, model_id, crowd, expired_until, now)
            yield from _delete(database, index, model_id, crowd)


def latest_of_each(entries: Table) -> Table:
    """Sorts entries by key, and drops those that a later one in the table replaces."""
    entries = take(entries, entries["key"].argsort(kind="stable"))
    keys = entries["key"]
    is_repeat = keys[1:] == keys[:-1]
    if not is_repeat.any():
        return entries
    shared = (np.append(is_repeat, False) | np.append(False, is_repeat)).nonzero()[0]
    identity = number_rows(
        *(entries[name].take(shared) for name in ("key", "check", "item", "layout") if name in entries)
    )
    is_kept = np.ones(len(keys), bool)
    is_kept[shared] = last_of_each(identity)
    return take(entries, is_kept)


def top_bits(size: int, most: int) -> int:
    """Returns how many top bits of a key split `size` bytes into pieces of at most `most`."""
    return max((size - 1) // most, 0).bit_length()


def pages_of_stretch(page_bits: int, stretch: int, stretch_bits: int) -> list[int]:
    """Returns the pages that have the keys whose top `stretch_bits` are `stretch`."""
    finer = page_bits - stretch_bits
    return list(range(stretch << finer, stretch + 1 << finer)) if finer >= 0 else [stretch >> -finer]


def _runs_to_merge(runs: Sequence[IndexRun]) -> Sequence[IndexRun]:
    """Picks as many of the latest runs as it can, so long as none is so large that merging would mostly copy it."""
    for first in range(len(runs) - _FAN_IN + 1):
        sizes = [run.row_count for run in runs[first:]]
        if sizes[0] * _FAN_IN <= 2 * sum(sizes):
            return runs[first:]
    return ()


def _merge(
    database: Database, model_id: int, runs: Sequence[IndexRun], expired_until: float, now: float
) -> Iterator[None]:
    """Merges runs, a stretch of keys at a time."""
    started = time.monotonic()
    columns = packing.covering([packing.from_json(run.packing) for run in runs])
    rows, deadline = sum(run.row_count for run in runs), max(run.deadline for run in runs)
    writer = RunWriter(
        database.write, model_id, new_run(runs[0].list, runs[-1].position, rows, deadline, columns, "merging")
    )
    stretch_bits = min(top_bits(rows * packing.packed_width(columns), _MERGED_AT_ONCE), writer.run.page_bits)
    for stretch in range(2**stretch_bits):
        with database.read() as cursor:
            if not set(runs) <= set(index_runs.of_model(cursor, model_id)):
                raise Superseded
            stored = concat([_read_stretch(cursor, model_id, run, stretch, stretch_bits) for run in runs])
        if stored := stored and take(stored, stored["deadline"] > expired_until):
            writer.add(latest_of_each(stored), now + time.monotonic() - started)
        yield

    def replace(cursor: Cursor) -> None:
        index_runs.retire(cursor, model_id, runs)
        writer.commit(cursor)

    writer.finish()
    database.write(replace)


def _read_stretch(cursor: Cursor, model_id: int, run: IndexRun, stretch: int, stretch_bits: int) -> Table:
    matrix = read_pages(cursor, model_id, run, pages_of_stretch(run.page_bits, stretch, stretch_bits))
    stored = packing.unpack_rows(packing.from_json(run.packing), matrix) if len(matrix) else {}
    return stored and take(stored, page_numbers(stored["key"], stretch_bits) == stretch)


def _delete(database: Database, index: Index, model_id: int, retired: Sequence[IndexRun]) -> Iterator[None]:
    ids = [run.id for run in retired]
    for run_id in ids:
        index.filters.drop(run_id)
    is_left = bool(ids)
    while is_left:
        is_left = database.write(lambda cursor: index_runs.delete_some(cursor, model_id, ids, _PAGES_DELETED_AT_ONCE))
        yield
