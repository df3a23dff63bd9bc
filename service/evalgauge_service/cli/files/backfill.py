"""Records a file so that running it again, or once it has grown, counts no row twice. Nothing is kept on this side.

A batch's id says which file it is from, by its first row, and where in the file it starts. The server answers a known
id with the first receipt if the rows are the same, and with a conflict if not. Batches hold a power of two of rows (or
ranking groups), so after a conflict a few smaller tries find the batch with which the file once ended. If none fits,
the file was edited. The first row goes alone: a conflict there means that the file was recorded with other columns.
"""

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl
import xxhash

import evalgauge as eg
from evalgauge._calls.fields import OnInvalid

from ...core.limits import LIGHTEST_WEIGHT
from ..failures import Failure
from ..file_options import Columns
from .groups import UNIT, group_by_group, row_by_row
from .names import PLACE
from .rows import Rows

# Batch ids depend on these. With other values, a rerun would not recognise its rows.
_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 21
_MARK_ROWS = 64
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
        waiting = self._topped_up(next(self._blocks))
        self._rehearse(waiting.filter(pl.col(UNIT) <= waiting[UNIT].head(self._batch_rows)[-1]))
        if not self.columns.ids:
            self._check_first_row(waiting)
        done = 0
        while waiting.height:
            sent = self._send_from(done, waiting)
            done += sent
            waiting = self._topped_up(waiting.slice(sent))
            on_progress()

    def _rehearse(self, rows: pl.DataFrame) -> None:
        """On a scratch store, so that a wrong column, or a small file with a bad row, leaves nothing on the server."""
        arguments = self.file.arguments(rows)
        with eg.Client.local() as scratch, self.file.located_errors(rows):
            scratch.register(self.model.name, self.model.task)
            for version in self.model.versions.values():
                if version.task is not None:
                    scratch.register(self.model.name, version.task, version=version.name)
            scratch.record(self.model.name, version=self.version, on_invalid=self.on_invalid, **arguments)

    def _check_first_row(self, opening: pl.DataFrame) -> None:
        """Refuses a known file whose first row was changed, added or removed, which gives all its batches new ids.

        The rows that follow it name a mark: a row too light to count, whose weight stands for the first row.
        """
        cells = opening.drop(PLACE, UNIT)
        weight = LIGHTEST_WEIGHT / (2 + xxhash.xxh32_intdigest(repr(cells.row(0)).encode()))
        for skipped in range(1, min(cells.height, 3)):
            mark = self._id("mark", cells.slice(skipped, _MARK_ROWS).rows())
            for row in opening.head(_MARK_ROWS).iter_slices(1):
                arguments = self.file.arguments(row)
                arguments.update(weights=[weight], slices=None)
                try:
                    self.client.record(self.model.name, version=self.version, batch_id=mark, **arguments)
                    break
                except eg.InvalidInput:
                    continue
                except eg.Conflict:
                    raise self._edited(opening) from None

    def _send_from(self, done: int, waiting: pl.DataFrame) -> int:
        """Returns how many of the waiting rows the server then has."""
        for edition in itertools.count():
            batch_id = f"{self._id('file', self.file.source.table.first_row)}-{done}-{edition}"
            if sent := self._send_next(batch_id, waiting, self._batch_rows if done else 1):
                return sent
            # Rows with ids replace those that they correct. Others would count beside them.
            if not self.columns.ids:
                break
        if done or self.columns.groups:
            raise self._edited(waiting)
        raise Failure(
            f"{self.file.source.name} seems to be recorded already, with other columns; "
            "to count it again, give another --version or a --name"
        )

    def _id(self, kind: str, content: object) -> str:
        return f"{kind}-{xxhash.xxh3_128_hexdigest(repr((self.name, self.version or 'default', content)).encode())}"

    def _edited(self, rest: pl.DataFrame) -> Failure:
        source = self.file.source
        return Failure(
            f"{source.name} looks like an edited copy of a file that is already recorded: it differs at "
            f"{source.table.place} {rest[PLACE][0]:,} or later. Rows without an --id cannot be replaced; record the "
            "missing rows in a file of their own, or give it a --name if all its rows are new"
        )

    def _topped_up(self, waiting: pl.DataFrame) -> pl.DataFrame:
        while waiting.height < 2 * self._batch_rows and (block := next(self._blocks, None)) is not None:
            waiting = pl.concat([waiting, block])
        return waiting

    def _send_next(self, batch_id: str, waiting: pl.DataFrame, most_rows: int) -> int:
        """The number of rows that the server holds under this id, or 0 if they are not these."""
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
        return 0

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
