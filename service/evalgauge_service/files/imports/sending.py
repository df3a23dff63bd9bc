"""Carries out a plan. The server stores each batch together with its import's progress, so a run can stop anywhere."""

import math
from collections.abc import Iterator

import numpy as np

from evalgauge.columns import Batch, Column, OnInvalid
from evalgauge.v1.imports_pb2 import ImportStep

from .blocks import Block, split_by_completeness
from .calls import ModelOnServer
from .fingerprints import SpooledFile
from .hashing import checksums, digest
from .overlaps import Overlap
from .planning import Addition, Plan

# Up to this many new rows get a checksum each. More of them share, so that an import stays small beside its file.
_ROWS_CHECKED_SINGLY = 4_096
_MOST_ROWS_PER_CHECKSUM = 16


class Sender:
    def __init__(self, server: ModelOnServer, file: SpooledFile, on_invalid: OnInvalid) -> None:
        self._server, self._file, self._spool, self._on_invalid = server, file, file.spool, on_invalid
        self._next_batch_numbers: dict[str, int] = {}

    def send(self, plan: Plan) -> Iterator[int]:
        """Yields the number of new rows in each batch. Raises Conflict if another run has added to an import."""
        ranges = self._spool.ranges
        # Rows are put in front from back to front, so that an import never has a gap.
        before = [(each, *rows) for each in plan.prepend for rows in reversed(ranges(each.start, each.stop))]
        after = [(each, *rows) for each in plan.append for rows in ranges(each.start, each.stop)]
        for number, batch in enumerate(before, 1):
            yield self._add(*batch, is_last=number == len(before) and not after)
        for overlap in plan.resend:
            yield from self._resend(overlap)
        for number, batch in enumerate(after, 1):
            yield self._add(*batch, is_last=number == len(after))

    def _add(self, addition: Addition, start: int, stop: int, is_last: bool) -> int:
        block, hashes = self._spool.block(start, stop), self._spool.hashes(start, stop)
        import_id, position = addition.target.id, start + addition.offset
        added_rows = addition.stop - addition.start
        rows_per_checksum = min(math.ceil(added_rows / _ROWS_CHECKED_SINGLY), _MOST_ROWS_PER_CHECKSUM)
        step = self._step(import_id, addition.only_held_ids)
        step.batch_number = self._next_batch_numbers.get(import_id, addition.target.batches)
        step.batch.start, step.batch.rows, step.batch.open_ended = position, len(hashes), block.is_open
        step.batch.digest, step.batch.rows_per_checksum = digest(hashes), rows_per_checksum
        step.batch.checksums = checksums(hashes, rows_per_checksum).tobytes()
        sample = self._file.fingerprints_to_store(start, stop)
        keys = self._keys_to_store(is_first=import_id not in self._next_batch_numbers, is_last=is_last)
        step.fingerprints.values.extend(sample["value"].tolist() + keys)
        step.fingerprints.positions.extend((sample["row"] + addition.offset).tolist() + [addition.offset] * len(keys))

        # Without a label, a row with an id would show as waiting for one.
        is_replaceable = addition.finishes_open_batch or (block.is_open and self._file.columns.has_labels)
        if is_replaceable and not self._file.columns.has_ids:
            block = block._replace(batch=_with_ids(block.batch, f"import {import_id} row {position}", len(hashes)))
        self._record(block, step)
        self._next_batch_numbers[import_id] = step.batch_number + 1
        return 0 if addition.finishes_open_batch else block.valid_rows

    def _keys_to_store(self, is_first: bool, is_last: bool) -> list[int]:
        keys, stored = self._file.keys, []
        if is_first:
            stored += [keys.path, keys.first_row, keys.first_row_and_options, keys.unused_columns, keys.unused_cells]
        if is_last:
            stored.append(keys.rows_in_any_order)  # It says that the server has all the rows.
        return stored

    def _resend(self, overlap: Overlap) -> Iterator[int]:
        known = overlap.known
        is_whole_import = (overlap.start + overlap.offset, overlap.stop + overlap.offset) == (known.start, known.end)
        ranges = [(live, *rows) for live in overlap.live_ranges for rows in self._spool.ranges(live.start, live.stop)]
        for number, (live, start, stop) in enumerate(ranges, 1):
            block = self._spool.block(start, stop)
            # A row that could not be verified may be new.
            step = self._step(known.id, only_held_ids=live.is_verified)
            step.restores = is_whole_import and number == len(ranges)
            # Invalid rows were counted as skipped the first time.
            self._record(block if block.bad is None else block.take(np.flatnonzero(~block.bad)), step)
            yield 0

    def _step(self, import_id: str, only_held_ids: bool) -> ImportStep:
        return ImportStep(import_id=import_id, columns=self._file.columns, only_held_ids=only_held_ids)

    def _record(self, block: Block, step: ImportStep) -> None:
        """Sends a block, in one call for each `Completeness` among its rows.

        Only the last call adds the batch to the import, and the others are safe to repeat.
        """
        if not len(block.lines):
            return
        *earlier, last = (batch for _, batch in split_by_completeness(block.batch, block.completeness))
        for number, batch in enumerate(earlier):
            batch_id = ""
            if step.HasField("batch") and block.bad is not None:
                # A rerun makes the same id, so that skipped rows are counted once.
                batch_id = f"{step.import_id}-{step.batch_number}-{step.batch.digest.hex()}-{self._on_invalid}-{number}"
            rows_only = self._step(step.import_id, step.only_held_ids)
            self._server.record(self._spool.version, batch, batch_id, self._on_invalid, rows_only)
        # This call needs no batch id: a retry of a batch that was stored gets a conflict, by its number.
        self._server.record(self._spool.version, last, "", self._on_invalid, step)


def _with_ids(batch: Batch, name: str, rows: int) -> Batch:
    """Makes up ids, by which the join can replace these rows once their line is finished."""
    columns = batch.columns | {"ids": Column(np.arange(rows), [f"{name} {row}" for row in range(rows)])}
    if "groups" in columns:
        columns["groups"] = Column(np.zeros(rows, np.int8), [name])
    return Batch(columns, batch.slices)
