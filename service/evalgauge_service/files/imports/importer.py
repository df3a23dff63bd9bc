"""Drives an import from start to end. All of the file is read and checked before any row is sent."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

import evalgauge as eg
from evalgauge.columns import OnInvalid
from evalgauge.data.batch import make_batch
from evalgauge.v1.imports_pb2 import ImportColumns

from ...core.limits import NAME_LENGTH
from ...monitor.models.catalog import Limits
from ...monitor.models.model import DEFAULT_VERSION
from ..decoding.cells import all_empty, keys_in
from ..decoding.decoder import Decoder
from ..errors import FileError
from ..formats.headers import Wanted, loose_name
from ..formats.source import Source
from ..formats.table import LINE
from ..spec import Columns, Files
from .batching import GROUP, in_batches, sorted_by_group
from .blocks import Completeness
from .calls import ModelOnServer
from .checking import MOST_FAULTS, BlockChecker
from .fingerprints import Origin, SpooledFile
from .last_line import LastLine
from .planning import Plan, plan_import
from .sending import Sender
from .spool import ScratchFile, Spool

_BATCH_ROWS = 1 << 16
_BATCH_CELLS = 1 << 21


class Job(NamedTuple):
    """What to record. `name` is --name, which keeps these files apart from earlier ones with the same rows."""

    files: Files
    columns: Columns
    version: str | None
    name: str | None
    on_invalid: OnInvalid


@dataclass
class RowCounts:
    """What became of the file's rows. These are the fields of `evalgauge record --json`."""

    rows: int = 0
    """How many of them the model has. Rows that share an id count as one."""
    new_rows: int = 0
    """How many this run sent for the first time."""
    repeated_ids: int = 0
    empty_labels: int = 0
    empty_outputs: int = 0
    skipped_rows: int = 0
    faults: list[str] = field(default_factory=list)
    unfinished_line: str | None = None


def import_files(
    server: ModelOnServer, job: Job, counts: RowCounts, on_progress: Callable[[str, float | None], None]
) -> None:
    """Records the job's files, and keeps `counts` up to date even if that fails.

    `on_progress` is told the activity, and the share that is done.
    """
    job.columns.require_any()
    source = Source(job.files.paths, Wanted(job.columns.headings), job.files.notation, may_grow=True)
    with closing(source), tempfile.TemporaryFile(prefix="evalgauge-") as scratch:
        reader = _Reader(server, source, job, counts)
        spools = reader.read(ScratchFile(scratch), lambda: on_progress("Reading", source.share_read()))
        valid_rows = counts.rows
        counts.repeated_ids = sum(spool.repeated_ids() for spool in spools)
        counts.rows -= counts.repeated_ids
        files = [_fingerprinted(spool, source, job) for spool in spools]
        # Every version is planned first, since any of them may be refused.
        plans = [plan_import(server, file) for file in files]
        for file, plan in zip(files, plans, strict=True):
            for new_rows in _send(server, file, plan, job.on_invalid):
                counts.new_rows += new_rows
                on_progress("Sending", counts.new_rows / max(valid_rows, 1))


class _Reader:
    """Reads and checks the rows, and puts them in a spool for each version."""

    def __init__(self, server: ModelOnServer, source: Source, job: Job, counts: RowCounts) -> None:
        self._source, self._columns, self._name, self._counts = source, job.columns, job.name, counts
        self._version, self._skips = job.version or DEFAULT_VERSION, job.on_invalid == "skip"
        self._decoder = Decoder(source, job.columns, job.files.notation, server.task)
        self._checker = BlockChecker(self._decoder, job.columns, server.message)
        self._last_line = LastLine(source, job.columns, self._skips, self._is_invalid)

    def read(self, scratch: ScratchFile, on_progress: Callable[[], None]) -> list[Spool]:
        spools: dict[str, Spool] = {}
        for batch in self._batches():
            for version, rows in self._by_version(batch):
                if version not in spools:
                    if len(spools) == Limits.active_versions:
                        raise FileError(f"--version-column has more than the {len(spools):,} versions that a model may")
                    spools[version] = Spool(scratch, version, self._name)
                finished = rows.height - self._open_rows(rows)
                self._add(spools[version], rows.head(finished), is_open=False)
                self._add(spools[version], rows.slice(finished), is_open=True)
            on_progress()
        if self._last_line.left_out is not None:
            self._counts.unfinished_line = self._source.locate(self._last_line.left_out)
        return [spool for spool in spools.values() if spool.rows]

    def _batches(self) -> Iterator[pl.DataFrame]:
        last_line, size_for = self._last_line, self._rows_per_batch
        if not self._columns["groups"]:
            yield from in_batches(last_line.blocks(), size_for)
            return
        (heading,) = self._columns["groups"]
        for rows in in_batches(sorted_by_group(last_line.blocks(), heading, size_for), size_for):
            # Without ids a group cannot be added to, so the one that is being written waits with its last line.
            if last_line.left_out is not None and last_line.row_above is not None and not self._columns["ids"]:
                unfinished = keys_in(last_line.row_above[heading]).implode()
                rows = rows.filter(~keys_in(rows[heading]).is_in(unfinished).fill_null(False))
            if rows.height:
                yield rows

    def _rows_per_batch(self, first_block: pl.DataFrame) -> int:
        """Chooses a batch's size from the number of values in a decoded row, since a cell may hold a long list."""
        with self._decoder.located_errors(first_block):
            sample = make_batch(**self._decoder.arguments(first_block.head(1_000)))
        values = sum(column.values[:1].size for side in sample for column in side.values())
        return max(min(_BATCH_ROWS, _BATCH_CELLS // max(values, 1)), 1)

    def _by_version(self, batch: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
        if not self._columns.version_column:
            yield self._version, batch
            return
        versions = self._decoder.versions(batch).alias("__version__")
        for (version,), rows in batch.with_columns(versions).group_by(versions.name, maintain_order=True):
            if version is None and self._columns["ids"] and self._columns["labels"]:
                # A label with no outputs is for every version.
                is_label = all_empty(rows, self._columns.with_role("output"))
                if is_label.any():
                    yield DEFAULT_VERSION, rows.filter(is_label)
                rows = rows.filter(~is_label)
            if version is not None and len(version) <= NAME_LENGTH:
                yield version, rows
            elif rows.height:
                cause = "the value is missing" if version is None else f"it is longer than {NAME_LENGTH} characters"
                self._skip(rows.height, [self._decoder.describe(rows, 0, self._columns.version_column, cause)])

    def _open_rows(self, rows: pl.DataFrame) -> int:
        """Counts the *open* rows at the end: a last line that may still grow, and the rest of its ranking group.

        They are sent as a batch of their own, which a later run can replace.
        """
        if rows[LINE][-1] != self._last_line.kept:
            return 0
        return int((rows[GROUP] == rows[GROUP][-1]).sum()) if GROUP in rows.columns else 1

    def _add(self, spool: Spool, rows: pl.DataFrame, is_open: bool) -> None:
        columns, counts = self._columns, self._counts
        if columns["ids"] and columns["labels"] and not columns.with_role("output"):
            has_no_label = all_empty(rows, columns["labels"])
            counts.empty_labels += int(has_no_label.sum())
            rows = rows.filter(~has_no_label)
        if not rows.height:
            return
        checked = self._checker.check(rows, spool.version, spool.seed)
        block = checked.block._replace(is_open=is_open)
        if block.bad is not None:
            self._skip(int(block.bad.sum()), checked.faults)
        if block.completeness is not None:
            counts.empty_labels += int((block.completeness == Completeness.OUTPUTS_ONLY).sum())
            counts.empty_outputs += int((block.completeness == Completeness.LABEL_ONLY).sum())
        counts.rows += block.valid_rows
        spool.add(checked._replace(block=block))

    def _skip(self, rows: int, faults: list[str]) -> None:
        if not self._skips:
            raise FileError(faults[0])
        self._counts.skipped_rows += rows
        self._counts.faults = (self._counts.faults + faults)[:MOST_FAULTS]

    def _is_invalid(self, row: pl.DataFrame) -> bool:
        version = self._decoder.versions(row).item() if self._columns.version_column else self._version
        try:
            return version is None or bool(self._checker.check(row, version, seed=0).faults)
        except FileError:
            return True


def _fingerprinted(spool: Spool, source: Source, job: Job) -> SpooledFile:
    columns = job.columns
    headings = sorted((name, [*map(loose_name, each)]) for name, each in columns.given.items())
    notation = {name: value for name, value in vars(job.files.notation).items() if value and name != "encoding"}
    origin = Origin(
        paths=tuple(path if path == "-" else str(Path(path).absolute()) for path in job.files.paths),
        options=repr((headings, notation)),
        used_columns=frozenset(map(loose_name, columns.headings)),
        first_cells=source.first_table.first_cells,
        first_row=source.first_table.first_row,
    )
    contents = ImportColumns(
        has_ids=bool(columns["ids"]), has_labels=bool(columns["labels"]), has_outputs=bool(columns.with_role("output"))
    )
    return SpooledFile(spool, origin, contents, source.name, source.locate)


def _send(server: ModelOnServer, file: SpooledFile, plan: Plan, on_invalid: OnInvalid) -> Iterator[int]:
    """Carries out the plan. After a conflict, which means that another run got further, it plans the rest again."""
    taken_ids: set[str] = set()
    while True:
        try:
            yield from Sender(server, file, on_invalid).send(plan)
            return
        except eg.Conflict:
            taken_ids.update(addition.target.id for addition in plan.append)
            plan = plan_import(server, file, taken_ids)
