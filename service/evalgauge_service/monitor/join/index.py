"""The index finds entries by id. It is a log-structured merge tree: sorted runs, written once and merged in tiers.

Keys are hashes, so a key's top bits say which page of an index run has it, and nothing has to stay in memory. Keys are
on separate pages from their entries, since most look-ups find nothing.
"""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.numeric.arrays import Array, run_starts
from ...store import Cursor, Database, Superseded, join_tables
from ...store.database import new_id
from ...store.join_tables import IndexRun
from .tables import Table, concat, last_of_each, length, number_rows, row_bytes, take, widened

_PAGE_BYTES = 48 * 2**10
_PAGES_AT_ONCE = 256
_MERGED_AT_ONCE = 16 * 2**20
_FAN_IN = 8


class Pages(NamedTuple):
    keys: dict[int, bytes]
    entries: dict[int, bytes]

    def insert(self, cursor: Cursor, model_id: int, run: int) -> None:
        join_tables.insert_pages(cursor, "key_pages", model_id, run, self.keys)
        join_tables.insert_pages(cursor, "entry_pages", model_id, run, self.entries)


def find(cursor: Cursor, model_id: int, list_name: str, keys: Array, now: float, most_bytes: float) -> Table | None:
    """Returns the unexpired entries with these keys, earliest run first, or None if they exceed `most_bytes`.

    The keys must be distinct and in rising order.
    """
    runs = [run for run in join_tables.runs(cursor, model_id) if run.list == list_name and run.deadline > now]
    tables = []
    for table in (table for run in runs for table in _find(cursor, model_id, run, keys)):
        if (most_bytes := most_bytes - length(table) * row_bytes(table)) < 0:
            return None
        tables.append(table)
    found = concat(tables)
    return take(found, found["deadline"] > now) if found and found["deadline"].min() <= now else found


def new_run(list_name: str, position: int, table: Table) -> tuple[IndexRun, Pages]:
    """Makes an index run and its pages from a table that has each entry once."""
    table = take(table, table["key"].argsort())
    columns = json.dumps([[name, it.dtype.str, it.shape[1:]] for name, it in table.items() if name != "key"])
    bits = _bits(length(table) * row_bytes(table), _PAGE_BYTES)
    run = IndexRun(new_id(), list_name, position, bits, length(table), int(table["deadline"].max()), columns)
    return run, _paged(run, table)


def compact(database: Database, model_id: int) -> Iterator[None]:
    """Merges index runs and frees the expired ones. It yields between transactions, and allows one caller at a time."""
    with database.read() as cursor:
        runs, (_, now) = join_tables.runs(cursor, model_id), join_tables.last_round(cursor, model_id)
    if expired := [run.id for run in runs if run.deadline <= now]:
        database.write(partial(join_tables.delete_runs, model_id=model_id, ids=expired))
    freed = list(expired)
    for list_name in {run.list for run in runs}:
        if crowd := _runs_to_merge([run for run in runs if run.list == list_name and run.deadline > now]):
            yield from _merge(database, model_id, crowd, now)
            freed += [run.id for run in crowd]
    yield from free_pages(database, model_id, freed)


def free_pages(database: Database, model_id: int, run_ids: Sequence[int]) -> Iterator[None]:
    for run_id in run_ids:
        while database.write(partial(join_tables.delete_pages, model_id=model_id, run=run_id, most=2 * _PAGES_AT_ONCE)):
            yield


def _find(cursor: Cursor, model_id: int, run: IndexRun, keys: Array) -> Iterator[Table]:
    numbers = _page_numbers(keys, run.bits)
    starts = run_starts(numbers)
    for first in range(0, len(starts), _PAGES_AT_ONCE):
        page_starts = starts[first : first + _PAGES_AT_ONCE + 1]
        wanted = keys[page_starts[0] : page_starts[-1] if len(page_starts) > _PAGES_AT_ONCE else None]
        stored_keys = _read_keys(cursor, model_id, run, numbers[page_starts[:_PAGES_AT_ONCE]].tolist())
        if len(matches := _matches(stored_keys, wanted)):
            pages = _page_numbers(stored_keys, run.bits)
            needed = np.unique(pages.take(matches))
            # Where each match is among the entries of only the pages that are needed.
            firsts, ends = pages.searchsorted(needed), pages.searchsorted(needed, "right")
            skipped = ends - (ends - firsts).cumsum()
            index = matches - skipped.take(needed.searchsorted(pages.take(matches)))
            entries = _read_entries(cursor, model_id, run, needed.tolist()).take(index)
            yield _table(stored_keys.take(matches), entries)


def _matches(stored_keys: Array, wanted: Array) -> Array:
    """Returns the positions in `stored_keys` of the wanted keys. Both are sorted, and `stored_keys` may repeat."""
    if not len(stored_keys):
        return np.zeros(0, np.intp)
    firsts = stored_keys.searchsorted(wanted)
    present = stored_keys.take(firsts, mode="clip") == wanted
    firsts = firsts[present]
    counts = stored_keys.searchsorted(wanted[present], "right") - firsts
    positions: Array = np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    return positions


def _runs_to_merge(runs: Sequence[IndexRun]) -> Sequence[IndexRun]:
    """Picks as many of the latest runs as it can, so long as none is so large that merging would mostly copy it."""
    for first in range(len(runs) - _FAN_IN + 1):
        sizes = [run.row_count for run in runs[first:]]
        if sizes[0] * _FAN_IN <= 2 * sum(sizes):
            return runs[first:]
    return ()


def _merge(database: Database, model_id: int, runs: Sequence[IndexRun], now: float) -> Iterator[None]:
    """Merges runs, a stretch of keys at a time. The new pages are unused until the last transaction adds their run."""
    widest = max(runs, key=lambda run: _dtype(run).itemsize)
    size = sum(run.row_count for run in runs) * (_dtype(widest).itemsize + 8)
    deadline = max(run.deadline for run in runs)
    merged = IndexRun(new_id(), widest.list, runs[-1].position, _bits(size, _PAGE_BYTES), 0, deadline, widest.columns)
    stretch_bits, rows, pages = _bits(size, _MERGED_AT_ONCE), 0, 0
    for stretch in range(2**stretch_bits):
        with database.read() as cursor:
            if not {run.id for run in runs} <= {run.id for run in join_tables.runs(cursor, model_id)}:
                raise Superseded
            table = concat([_read_stretch(cursor, model_id, run, stretch, stretch_bits) for run in runs])
        if table := table and take(table, table["deadline"] > now):
            identity = number_rows(*(table[name] for name in ("key", "check", "item", "layout") if name in table))
            table = take(table, last_of_each(identity))
            new = _paged(merged, take(table, table["key"].argsort(kind="stable")))
            database.write(partial(new.insert, model_id=model_id, run=merged.id))
            rows, pages = rows + length(table), pages + len(new.keys)
        yield

    def replace(cursor: Cursor) -> None:
        join_tables.delete_runs(cursor, model_id, [run.id for run in runs])
        if join_tables.count_pages(cursor, model_id, merged.id) != pages:
            raise Superseded
        join_tables.insert_run(cursor, model_id, merged._replace(row_count=rows))

    database.write(replace)


def _read_stretch(cursor: Cursor, model_id: int, run: IndexRun, stretch: int, stretch_bits: int) -> Table:
    finer = run.bits - stretch_bits
    numbers = list(range(stretch << finer, stretch + 1 << finer)) if finer >= 0 else [stretch >> -finer]
    table = _table(_read_keys(cursor, model_id, run, numbers), _read_entries(cursor, model_id, run, numbers))
    return take(table, slice(None) if finer >= 0 else _page_numbers(table["key"], stretch_bits) == stretch)


def _paged(run: IndexRun, table: Table) -> Pages:
    """Cuts a table that is in order of key into the run's pages."""
    entries = np.empty(length(table), _dtype(run))
    for name in entries.dtype.names or ():
        column = table[name]
        entries[name] = widened(column, entries[name].shape[1]) if column.ndim > 1 else column
    keys, numbers = table["key"].astype("<u8", copy=False), _page_numbers(table["key"], run.bits)
    starts = run_starts(numbers).tolist()
    spans = dict(zip(numbers[starts].tolist(), map(slice, starts, [*starts[1:], None]), strict=True))
    raw = entries.view(np.uint8).reshape(len(entries), -1)
    return Pages(*({page: column[span].tobytes() for page, span in spans.items()} for column in (keys, raw)))


def _read_keys(cursor: Cursor, model_id: int, run: IndexRun, numbers: Sequence[int]) -> Array:
    return np.frombuffer(b"".join(join_tables.pages(cursor, "key_pages", model_id, run.id, numbers)), "<u8")


def _read_entries(cursor: Cursor, model_id: int, run: IndexRun, numbers: Sequence[int]) -> Array:
    return np.frombuffer(b"".join(join_tables.pages(cursor, "entry_pages", model_id, run.id, numbers)), _dtype(run))


def _table(keys: Array, entries: Array) -> Table:
    return {"key": keys} | {name: entries[name] for name in entries.dtype.names or ()}


def _dtype(run: IndexRun) -> np.dtype[np.void]:
    return np.dtype([(name, kind, tuple(shape)) for name, kind, shape in json.loads(run.columns)])


def _bits(size: int, most: int) -> int:
    """Returns how many top bits of a key split `size` bytes into pieces of at most `most`."""
    return ((size - 1) // most).bit_length()


def _page_numbers(keys: Array, bits: int) -> Array:
    return (keys >> np.uint64(64 - bits)).view(np.int64) if bits else np.zeros(len(keys), np.int64)
