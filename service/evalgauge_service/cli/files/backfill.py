"""Records a file so that running it again, or once it has grown, counts no row twice. Nothing is kept on this side.

A batch's id says which file it is from, and where in the file it starts. The server answers a known id with the first
receipt if the rows are the same, and with a conflict if not. Batches hold a power of two of rows (or ranking groups),
so after a conflict a few smaller tries find the batch with which the file once ended. If none fits, it is another
file that starts alike, and it gets ids of its own. The first row goes alone: a conflict there can only mean that the
file was recorded with other columns.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl
import xxhash

import evalgauge as eg
from evalgauge._calls.fields import OnInvalid

from ..failures import Failure
from ..file_options import Columns
from .groups import UNIT, group_by_group, row_by_row
from .names import PLACE
from .rows import Rows

# Batch ids depend on these. With other values, a rerun would not recognise its rows.
_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 21
_MOST_FAULTS = 5


@dataclass
class Tally:
    rows: int = 0
    skipped_rows: int = 0
    faults: list[str] = field(default_factory=list)


@dataclass
class Backfill:
    client: eg.Client
    model: eg.Model
    version: str | None
    on_invalid: OnInvalid
    name: str | None
    file: Rows
    columns: Columns
    tally: Tally = field(default_factory=Tally)

    def run(self, on_progress: Callable[[], None]) -> None:
        blocks = self.file.source.blocks()
        first = next(blocks)
        cells = sum(len(each) if isinstance(each, list) else 1 for each in first.drop(PLACE).row(0))
        self._batch_rows = max(min(_BATCH_ROWS, _BATCH_CELLS // cells), 1)
        blocks = itertools.chain([first], blocks)
        groups = self.columns.groups
        self._blocks = group_by_group(blocks, groups[0], self._batch_rows) if groups else row_by_row(blocks)
        opening = self._topped_up(next(self._blocks))
        self._rehearse(opening.filter(pl.col(UNIT) <= opening[UNIT].head(self._batch_rows)[-1]))
        for file_id in self._file_ids(opening):
            self.tally = Tally()
            if self._send_all(file_id, opening, on_progress):
                return

    def _rehearse(self, rows: pl.DataFrame) -> None:
        """On a scratch store, so that a wrong column, or a small file with a bad row, leaves nothing on the server."""
        arguments = self.file.arguments(rows)
        with eg.Client.local() as scratch, self.file.located_errors(rows):
            scratch.register(self.model.name, self.model.task)
            for version in self.model.versions.values():
                if version.task is not None:
                    scratch.register(self.model.name, version.task, version=version.name)
            scratch.record(self.model.name, version=self.version, on_invalid=self.on_invalid, **arguments)

    def _file_ids(self, opening: pl.DataFrame) -> Iterator[str]:
        """Each draws on more of the file, so that many files with one first row do not queue for the same ids."""
        identity = (self.name, self.version or "default", self.file.source.table.first_row)
        for attempt in itertools.count():
            start = opening.drop(PLACE, UNIT).head(min(2**attempt, self._batch_rows)).rows() if attempt else []
            yield xxhash.xxh3_128_hexdigest(repr((identity, attempt, start)).encode())

    def _send_all(self, file_id: str, waiting: pl.DataFrame, on_progress: Callable[[], None]) -> bool:
        """False if the id belongs to another file, which shows before anything is stored."""
        done = 0
        while waiting.height:
            sent = self._send_next(f"file-{file_id}-{done}", waiting, self._batch_rows if done else 1)
            if sent is None and not (done or self.columns.ids or self.columns.groups):
                raise Failure(
                    f"{self.file.source.name} seems to be recorded already, with other columns; "
                    "to count it again, give another --version or a --name"
                )
            if sent is None and done < self._batch_rows // 2:
                return False
            if sent is None:
                raise Failure(
                    f"{self.file.source.name} begins like a file that is already recorded, and differs from it after "
                    f"{self.file.source.table.place} {waiting[PLACE][0]:,}; if its rows are all new, give it a --name"
                )
            done += sent
            waiting = waiting.slice(sent)
            # Until here it may still be another file, and start over.
            if done >= self._batch_rows // 2:
                waiting = self._topped_up(waiting)
            on_progress()
        return True

    def _topped_up(self, waiting: pl.DataFrame) -> pl.DataFrame:
        while waiting.height < 2 * self._batch_rows and (block := next(self._blocks, None)) is not None:
            waiting = pl.concat([waiting, block])
        return waiting

    def _send_next(self, batch_id: str, waiting: pl.DataFrame, most_rows: int) -> int | None:
        """The number of rows that the server holds under this id, or None if they are not these."""
        ends = waiting[UNIT].rle().struct.field("len").cum_sum()
        units = max(int((ends <= most_rows).sum()), 1)
        batches = [waiting.head(ends[2**power - 1]) for power in reversed(range(units.bit_length()))]
        with suppress(eg.Conflict), self.file.located_errors(batches[0]):
            return self._send(batch_id, batches[0], self.on_invalid)
        # The id is taken, so these tries store nothing. The earlier run may have had the other --on-invalid.
        choices: tuple[OnInvalid, ...] = ("refuse", "skip")
        for batch, on_invalid in itertools.product(batches, choices):
            with suppress(eg.Conflict, eg.InvalidInput):
                return self._send(batch_id, batch, on_invalid)
        return None

    def _send(self, batch_id: str, batch: pl.DataFrame, on_invalid: OnInvalid) -> int:
        receipt = self.client.record(
            self.model.name,
            version=self.version,
            batch_id=batch_id,
            on_invalid=on_invalid,
            **self.file.arguments(batch),
        )
        self.tally.rows += receipt.rows
        self.tally.skipped_rows += receipt.skipped_rows
        for fault in receipt.faults[: _MOST_FAULTS - len(self.tally.faults)]:
            self.tally.faults.append(
                self.file.describe(batch, fault.column, fault.first_row, fault.rows, fault.message)
            )
        return batch.height
