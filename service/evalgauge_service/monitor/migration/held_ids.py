"""Converts the index of format 1, and makes the rows of the ids that it holds.

A removal must equal its row in every byte. So these rows are made from the index, as a round would, and not from the
old segments.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...core.numeric.arrays import Array
from ...store import waiting
from ...store.database import verified
from ..join import pairing
from ..join.inbox import ALIASES, LABELS, LOOSE_LABELS, PREDICTIONS
from ..join.index import page_numbers, to_stored
from ..join.index_writer import RunWriter, latest_of_each, new_run, pages_of_stretch, top_bits
from ..join.resolution import Side, resolve
from ..join.rounds import Outcome
from ..segments import packing
from ..segments.payloads import versions_of
from ..segments.tables import Table, concat, length, take
from .target import Target

_BYTES_AT_ONCE = 16 * 2**20


class _OldRun(NamedTuple):
    id: int
    list: str
    position: int
    bits: int
    row_count: int
    deadline: int
    columns: str

    @property
    def dtype(self) -> np.dtype[np.void]:
        """That of an entry, without its key."""
        return np.dtype([(name, kind, tuple(shape)) for name, kind, shape in json.loads(self.columns)])


class HeldIds:
    """Call its methods in the order in which they stand."""

    def __init__(self, target: Target, expired_until: float) -> None:
        self._target, self._cursor, self._model = target, target.cursor, target.model
        self._expired_until = expired_until
        sql = f"""SELECT {", ".join(_OldRun._fields)} FROM format_1_runs
            WHERE model_id = ? AND deadline > ? ORDER BY position"""
        self._runs = list(map(_OldRun._make, self._cursor.rows(sql, self._model.id, int(expired_until))))
        self._packings: dict[str, list[packing.Packing]] = defaultdict(list)  # by list
        self._sizes: dict[str, int] = defaultdict(int)
        # The key of each held prediction's row, in order, and the earliest round that wrote one with that key.
        self._keys, self._rounds = np.zeros(0, np.uint64), np.zeros(0, np.uint32)

    def convert_rows(self) -> Iterator[float]:
        """Writes the rows, and counts again what waits. It yields the share that is done."""
        self._cursor.execute(
            "DELETE FROM waiting WHERE model_id = ? AND deadline > ?", self._model.id, int(self._expired_until)
        )
        bits, keys, rounds = self._stretch_bits(self._runs), [self._keys], [self._rounds]
        for stretch in range(2**bits):
            yield stretch / 2**bits
            with self._target.change() as change:
                outcome = Outcome(change, round_number=0)
                outcome.count_unmatched(*self._standing((ALIASES, LOOSE_LABELS), stretch, bits))
                predictions, labels = self._standing((PREDICTIONS, LABELS), stretch, bits)
                outcome.count_unmatched(predictions, labels)
                outcome.write_rows(predictions, labels)
            waiting.add(self._cursor, self._model.id, outcome.waiting)
            if rows := pairing.outputs(predictions.after):
                keys.append(rows["key"])
                rounds.append(rows["round"])
        self._keys, self._rounds = np.concatenate(keys), np.concatenate(rounds)
        order = np.lexsort((self._rounds, self._keys))
        self._keys, self._rounds = self._keys.take(order), self._rounds.take(order)

    def convert_index(self) -> Iterator[float]:
        """Merges each list's runs into one."""
        for name, packings in self._packings.items():
            runs = [run for run in self._runs if run.list == name]
            deadline = max(run.deadline for run in runs)
            run = new_run(name, runs[-1].position, self._sizes[name], deadline, packing.covering(packings), "merging")
            writer, bits = (
                RunWriter(self._target.write, self._model.id, run),
                min(self._stretch_bits(runs), run.page_bits),
            )
            for stretch in range(2**bits):
                yield stretch / 2**bits
                if entries := self._entries(name, stretch, bits):
                    writer.add(to_stored(entries), self._target.now)
            writer.finish()
            writer.commit(self._cursor)

    def are_held(self, rows: Table) -> Array:
        """Marks the rows of an old segment that `convert_rows` has made again. An id may have expired and returned."""
        if not len(self._keys):
            return np.zeros(length(rows), bool)
        found = self._keys.searchsorted(rows["key"]).clip(max=len(self._keys) - 1)
        return np.asarray((self._keys.take(found) == rows["key"]) & (self._rounds.take(found) <= rows["round"]))

    def _standing(self, lists: tuple[str, str], stretch: int, bits: int) -> tuple[Side, Side]:
        """Returns the entries of two lists that stand, as if a round had just added them."""
        stored = [self._entries(name, stretch, bits) for name in lists]
        for name, entries in zip(lists, stored, strict=True):
            if entries:
                self._packings[name].append(packing.packing_of(to_stored(entries)))
                self._sizes[name] += length(entries)
        if not any(stored):
            return Side({}, {}, {}), Side({}, {}, {})
        version_codes = self._version_codes if lists[0] == PREDICTIONS else None
        first, second = resolve(stored, [{}, {}], version_codes, this_round=0, deadline=0, renew=False)
        return Side({}, first.after, {}), Side({}, second.after, {})

    def _version_codes(self, predictions: Table) -> Array:
        return versions_of(self._model, predictions["layout"]).codes

    def _entries(self, name: str, stretch: int, bits: int) -> Table:
        entries = concat([self._read(run, stretch, bits) for run in self._runs if run.list == name])
        entries = entries and take(entries, entries["deadline"] > self._expired_until)
        return entries and latest_of_each(entries)

    def _read(self, run: _OldRun, stretch: int, bits: int) -> Table:
        def pages(table: str) -> bytes:
            sql = f"SELECT data FROM format_1_{table} WHERE model_id = ? AND run = ? AND page = ANY(?) ORDER BY page"
            found = self._cursor.rows(sql, self._model.id, run.id, pages_of_stretch(run.bits, stretch, bits))
            return b"".join(verified(data) for (data,) in found)

        keys, entries = np.frombuffer(pages("key_pages"), "<u8"), np.frombuffer(pages("entry_pages"), run.dtype)
        table = {"key": keys} | {name: np.ascontiguousarray(entries[name]) for name in run.dtype.names or ()}
        return take(table, page_numbers(keys, bits) == stretch)

    @staticmethod
    def _stretch_bits(runs: Sequence[_OldRun]) -> int:
        return top_bits(sum(run.row_count * run.dtype.itemsize for run in runs), _BYTES_AT_ONCE)
