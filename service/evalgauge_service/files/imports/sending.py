"""Carries a plan out. Each batch is stored together with its import's progress, so a run can stop anywhere."""

from collections.abc import Iterator

import numpy as np

from evalgauge.columns import Batch, Column, OnInvalid
from evalgauge.v1 import imports_pb2

from .blocks import Block, by_half
from .hashing import checksums, digest
from .overlaps import Overlap
from .planning import Addition, File, Plan
from .server import ModelOnServer

# Up to this many new rows get a checksum each. More of them share, so that an import stays small beside its file.
_ROWS_CHECKED_SINGLY = 4_096
_MOST_ROWS_PER_CHECKSUM = 16


class Sender:
    def __init__(self, server: ModelOnServer, file: File, on_invalid: OnInvalid) -> None:
        self._server, self._file, self._spool, self._on_invalid = server, file, file.spool, on_invalid
        self._batch_counts: dict[str, int] = {}

    def send(self, plan: Plan) -> Iterator[int]:
        """Yields the number of new rows in each batch. Raises Conflict if another run has added to an import."""
        # Backwards, so that an import never has a gap.
        in_front = [(it, *rows) for it in plan.in_front for rows in reversed(self._spool.ranges(it.start, it.stop))]
        at_end = [(it, *rows) for it in plan.at_end for rows in self._spool.ranges(it.start, it.stop)]
        left = len(in_front) + len(at_end)
        for addition, start, stop in in_front:
            left -= 1
            yield self._add(addition, start, stop, is_last=not left)
        for overlap in plan.to_restore:
            yield from self._restore(overlap)
        for addition, start, stop in at_end:
            left -= 1
            yield self._add(addition, start, stop, is_last=not left)

    def _add(self, addition: Addition, start: int, stop: int, is_last: bool) -> int:
        block, hashes = self._spool.block(start, stop), self._spool.hashes(start, stop)
        import_id, position = addition.found.id, start + addition.offset
        rows_per_checksum = min(-(-(addition.stop - addition.start) // _ROWS_CHECKED_SINGLY), _MOST_ROWS_PER_CHECKSUM)
        step = self._step(import_id, addition.only_held_ids)
        step.batch_number = self._batch_counts.get(import_id, addition.found.batches)
        step.batch.start, step.batch.rows, step.batch.open_ended = position, len(hashes), block.is_open
        step.batch.digest, step.batch.rows_per_checksum = digest(hashes), rows_per_checksum
        step.batch.checksums = checksums(hashes, rows_per_checksum).tobytes()
        stored = self._file.fingerprints.to_store(start, stop)
        keys = self._keys_to_store(is_first=import_id not in self._batch_counts, is_last=is_last)
        step.fingerprints.values.extend([*stored["value"].tolist(), *keys])
        step.fingerprints.positions.extend(
            [*(stored["row"] + addition.offset).tolist(), *[addition.offset] * len(keys)]
        )

        # Without a label, a row with an id would show as waiting for one.
        is_replaceable = addition.finishes_open_batch or (block.is_open and self._file.columns.has_labels)
        if is_replaceable and not self._file.columns.has_ids:
            block = block._replace(batch=_with_ids(block.batch, f"import {import_id} row {position}", len(hashes)))
        self._record(block, step)
        self._batch_counts[import_id] = step.batch_number + 1
        return 0 if addition.finishes_open_batch else block.valid_rows

    def _keys_to_store(self, is_first: bool, is_last: bool) -> list[int]:
        keys = self._file.fingerprints.keys
        opening = [keys.path, keys.first_row, keys.first_row_and_options, keys.unused_columns, keys.unused_cells]
        return opening * is_first + [keys.rows_in_any_order] * is_last

    def _restore(self, overlap: Overlap) -> Iterator[int]:
        found = overlap.found
        is_whole = (overlap.start + overlap.offset, overlap.stop + overlap.offset) == (found.start, found.end)
        ranges = [(held, *rows) for held in overlap.held for rows in self._spool.ranges(held.start, held.stop)]
        for number, (held, start, stop) in enumerate(ranges, 1):
            block = self._spool.block(start, stop)
            # A row that could not be checked may be new.
            step = self._step(found.id, only_held_ids=held.is_checked)
            step.restores = is_whole and number == len(ranges)
            # Invalid rows were counted as skipped the first time.
            self._record(block if block.bad is None else block.take((~block.bad).nonzero()[0]), step)
            yield 0

    def _step(self, import_id: str, only_held_ids: bool) -> imports_pb2.ImportStep:
        return imports_pb2.ImportStep(import_id=import_id, columns=self._file.columns, only_held_ids=only_held_ids)

    def _record(self, block: Block, step: imports_pb2.ImportStep) -> None:
        """Rows that lack a half need calls of their own. Progress goes with the last; the others are safe to repeat."""
        pieces = [piece for _, piece in by_half(block.batch, block.halves)] if len(block.places) else []
        for number, piece in enumerate(pieces[:-1]):
            # The same in a rerun, so that skipped rows are counted once.
            same_id = f"{step.import_id}-{step.batch_number}-{step.batch.digest.hex()}-{self._on_invalid}-{number}"
            batch_id = same_id if step.HasField("batch") and block.bad is not None else ""
            rows_only = self._step(step.import_id, step.only_held_ids)
            self._server.record(self._spool.version, piece, batch_id, self._on_invalid, rows_only)
        if pieces:
            # It needs no batch id: a retry of a batch that was stored gets a conflict, by its number.
            self._server.record(self._spool.version, pieces[-1], "", self._on_invalid, step)


def _with_ids(batch: Batch, name: str, rows: int) -> Batch:
    """Made-up ids, by which the join can replace these rows once their line is finished."""
    columns = batch.columns | {"ids": Column(np.arange(rows), [f"{name} {row}" for row in range(rows)])}
    if "groups" in columns:
        columns["groups"] = Column(np.zeros(rows, np.int8), [name])
    return Batch(columns, batch.slices)
