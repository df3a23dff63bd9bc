"""Records a file so that no row counts twice. All of it is read and checked before any row is sent."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

import evalgauge as eg
from evalgauge.columns import OnInvalid
from evalgauge.data.batch import make_batch
from evalgauge.v1.imports_pb2 import ImportColumns

from ...core.limits import NAME_LENGTH
from ...monitor.models.catalog import Limits
from ...monitor.models.model import DEFAULT_VERSION
from ..decoding.cells import keys_in
from ..decoding.rows import Rows
from ..errors import FileError
from ..formats.headers import PLACE, loosely
from ..spec import Columns, Notation
from .batching import GROUP, group_by_group, in_batches
from .blocks import Half
from .checking import Checker
from .fingerprints import Fingerprints, Origin
from .last_line import LastLine
from .planning import File, Plan, Planner
from .sending import Sender
from .server import ModelOnServer
from .spool import Scratch, Spool

_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 21
_MOST_FAULTS = 5


@dataclass
class Tally:
    rows: int = 0
    """Of the file, that the model has. Rows that share an id are one."""
    new_rows: int = 0
    """That this run sent for the first time."""
    repeated_ids: int = 0
    empty_labels: int = 0
    empty_outputs: int = 0
    skipped_rows: int = 0
    faults: list[str] = field(default_factory=list)
    unfinished_line: str | None = None


@dataclass(frozen=True)
class Options:
    paths: Sequence[str]
    columns: Columns
    notation: Notation
    version: str | None
    name: str | None
    on_invalid: OnInvalid


class Backfill:
    def __init__(self, server: ModelOnServer, file: Rows, options: Options) -> None:
        self._server, self._file, self._options, self._columns = server, file, options, options.columns
        self._checker = Checker(file, options.columns, server.message)
        self._version = options.version or DEFAULT_VERSION
        self._skips = options.on_invalid == "skip"
        self.tally = Tally()

    def run(self, on_progress: Callable[[str, float | None], None]) -> None:
        """`on_progress` is told what is being done, and the share of it that is."""
        with tempfile.TemporaryFile(prefix="evalgauge-") as scratch:
            spools = self._read(Scratch(scratch), lambda: on_progress("Reading", self._file.source.share_read()))
            self.tally.repeated_ids = sum(spool.repeated_ids() for spool in spools)
            valid_rows = self.tally.rows
            self.tally.rows -= self.tally.repeated_ids
            files = [self._described(spool) for spool in spools]
            # Every version is planned first, since any of them may be refused.
            plans = [Planner(self._server, file).plan(taken_ids=()) for file in files]
            for file, plan in zip(files, plans, strict=True):
                for new_rows in self._send(file, plan):
                    self.tally.new_rows += new_rows
                    on_progress("Sending", self.tally.new_rows / max(valid_rows, 1))

    def _read(self, scratch: Scratch, on_progress: Callable[[], None]) -> list[Spool]:
        spools: dict[str, Spool] = {}
        last_line = LastLine(self._file.source, self._columns, self._skips, self._is_invalid)
        for batch in self._batches(last_line):
            for version, rows in self._by_version(batch):
                if version not in spools:
                    if len(spools) == Limits.active_versions:
                        raise FileError(f"--version-column has more than the {len(spools):,} versions that a model may")
                    spools[version] = Spool(scratch, version, self._options.name)
                # The open line's group goes alone, so that it can be replaced alone.
                is_open = rows[PLACE][-1] == last_line.kept
                closed = rows.height - is_open * (
                    1 if GROUP not in rows.columns else int((rows[GROUP] == rows[GROUP][-1]).sum())
                )
                self._add(spools[version], rows.head(closed), is_open=False)
                self._add(spools[version], rows.slice(closed), is_open=True)
            on_progress()
        if last_line.left_out is not None:
            self.tally.unfinished_line = self._file.source.locate(last_line.left_out)
        return [spool for spool in spools.values() if spool.rows]

    def _batches(self, last_line: LastLine) -> Iterator[pl.DataFrame]:
        if not self._columns.groups:
            yield from in_batches(last_line.blocks(), self._rows_per_batch)
            return
        (column,) = self._columns.groups
        for rows in in_batches(group_by_group(last_line.blocks(), column, self._rows_per_batch), self._rows_per_batch):
            # Without ids a group cannot be added to, so the one that is being written waits with its last line.
            if last_line.left_out is not None and last_line.row_above is not None and not self._columns.ids:
                rows = rows.filter(
                    ~keys_in(rows[column]).is_in(keys_in(last_line.row_above[column]).implode()).fill_null(False)
                )
            if rows.height:
                yield rows

    def _rows_per_batch(self, first_block: pl.DataFrame) -> int:
        """One cell may hold a list of many values."""
        with self._file.located_errors(first_block):
            sample = make_batch(**self._file.arguments(first_block.head(1_000)))
        values = sum(column.values[:1].size for side in sample for column in side.values())
        return max(min(_BATCH_ROWS, _BATCH_CELLS // max(values, 1)), 1)

    def _by_version(self, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        if not self._columns.versions:
            yield self._version, rows
            return
        versions = self._file.versions(rows).alias("__version__")
        for (version,), own in rows.with_columns(versions).group_by(versions.name, maintain_order=True):
            if version is None and self._columns.ids and self._columns.labels:
                # A label with no outputs is for every version.
                is_label = self._checker.are_empty(own, self._columns.outputs)
                if is_label.any():
                    yield DEFAULT_VERSION, own.filter(is_label)
                own = own.filter(~is_label)
            if version is not None and len(version) <= NAME_LENGTH:
                yield version, own
            elif own.height:
                cause = "the value is missing" if version is None else f"it is longer than {NAME_LENGTH} characters"
                place = self._file.source.locate(own[PLACE][0])
                self._skip(own.height, [f"{place}, column {self._columns.versions[0]!r}: {cause}"])

    def _add(self, spool: Spool, rows: pl.DataFrame, is_open: bool) -> None:
        if self._columns.ids and self._columns.labels and not self._columns.outputs:
            is_empty = self._checker.are_empty(rows, self._columns.labels)
            self.tally.empty_labels += int(is_empty.sum())
            rows = rows.filter(~is_empty)
        if not rows.height:
            return
        checked = self._checker.check(rows, spool.version, spool.seed)
        block = checked.block._replace(is_open=is_open)
        if block.bad is not None:
            self._skip(int(block.bad.sum()), checked.faults)
        if block.halves is not None:
            self.tally.empty_labels += int((block.halves == Half.OUTPUTS).sum())
            self.tally.empty_outputs += int((block.halves == Half.LABEL).sum())
        self.tally.rows += block.valid_rows
        spool.add(checked._replace(block=block))

    def _skip(self, rows: int, faults: list[str]) -> None:
        if not self._skips:
            raise FileError(faults[0])
        self.tally.skipped_rows += rows
        self.tally.faults = (self.tally.faults + faults)[:_MOST_FAULTS]

    def _is_invalid(self, row: pl.DataFrame) -> bool:
        version = self._file.versions(row).item() if self._columns.versions else self._version
        try:
            return version is None or bool(self._checker.check(row, version, seed=0).faults)
        except FileError:
            return True

    def _described(self, spool: Spool) -> File:
        options, columns, source = self._options, self._columns, self._file.source
        notation = {name: value for name, value in vars(options.notation).items() if value and name != "encoding"}
        origin = Origin(
            paths=tuple(path if path == "-" else str(Path(path).absolute()) for path in options.paths),
            options=repr(
                (sorted((role, [*map(loosely, names)]) for role, names in columns.by_argument.items()), notation)
            ),
            used_columns=frozenset(map(loosely, columns.names)),
            first_cells=source.table.first_cells,
            first_row=source.table.first_row,
        )
        held = ImportColumns(
            has_ids=bool(columns.ids), has_labels=bool(columns.labels), has_outputs=bool(columns.outputs)
        )
        return File(spool, Fingerprints(spool, origin), held, source.name, "-" in options.paths, source.locate)

    def _send(self, file: File, plan: Plan) -> Iterator[int]:
        """A conflict means that another run has got further, so the rest is planned again."""
        taken_ids: set[str] = set()
        while True:
            try:
                yield from Sender(self._server, file, self._options.on_invalid).send(plan)
                return
            except eg.Conflict:
                taken_ids.update(addition.found.id for addition in plan.at_end)
                plan = Planner(self._server, file).plan(taken_ids)
