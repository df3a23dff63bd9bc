"""`Monitor` has a method for each thing that can be done with a registered model."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..core import limits
from ..core.analyses.comparison import Comparison
from ..core.columns.batch import Batch
from ..core.errors import InvalidInput, NotFound
from ..core.numeric.arrays import Array
from ..core.recorded import Reference
from ..core.report.report import Options, Report
from ..core.summary.summary import ROWS, merge
from ..store import Database, StoreError, StoreUnavailable, imports, models
from .ingest.batch_writer import BatchWriter, Receipt
from .ingest.imports import ImportMatch, ImportStep, batches_within, find_imports
from .join import Joiner
from .maintenance.retention import kept_from
from .maintenance.scheduler import Maintenance
from .memory_cache import MemoryCache
from .migration import convert_format_1
from .models.catalog import Catalog, Limits, Registration
from .models.model import Model
from .models.references import References, encode_reference, given_reference, store_reference
from .query import queries
from .query.reporting import check_version
from .query.selection import Selection, select, spans_of
from .query.snapshot import Snapshot
from .summaries.contents import Contents
from .summaries.cover import Summarised
from .summaries.reader import Reader
from .windows.window_reports import ModelWindows, RefreshState, read_windows

_CACHED_SUMMARY_BYTES = 160 * 2**20
# A summary of up to this size stays exact. The gauges keep many, so theirs are compressed sooner.
_EXACT_IN_A_QUERY, _EXACT_IN_GAUGES = 2**20, 2**15


class Monitor:
    """A monitor is safe to call from many threads. It takes the database over, and closes it."""

    def __init__(
        self,
        database: Database,
        clock: Callable[[], float] = time.time,
        allowed: Limits = Limits(),  # noqa: B008
        retention: float | None = None,
    ) -> None:
        """Raises StoreError if the store cannot be migrated, or `retention` would delete rows before they count."""
        self.database, self.clock = database, clock
        self._catalog = Catalog(database, clock, replace(allowed, retention=retention))
        self._joiner = Joiner(database, self._catalog, clock)
        self._batch_writer = BatchWriter(database, self._catalog, self._joiner, clock)
        self._references = References()
        self._summaries = MemoryCache[Summarised](_CACHED_SUMMARY_BYTES)
        self.maintenance = Maintenance(database, self._catalog, self._batch_writer, self._joiner, clock)
        try:
            convert_format_1(database, clock())
            for name in self.names() if retention is not None else ():
                with suppress(NotFound):
                    self._catalog.check_retention(name, self._catalog.get(name).settings)
        except BaseException as error:
            database.close()
            if isinstance(error, InvalidInput | StoreUnavailable):
                raise StoreError(str(error)) from error
            raise

    def close(self) -> None:
        self.maintenance.stop()
        self.database.close()

    def register(self, name: str, registration: Registration) -> None:
        self._catalog.register(name, registration)

    def describe(self, name: str) -> tuple[Model, list[models.VersionRow]]:
        with self.database.read() as cursor:
            model = self._catalog.load(cursor, name)
            return model, models.versions(cursor, model.id)

    def names(self, after: str = "", limit: int = 2**31) -> list[str]:
        return self._catalog.names(after, limit)

    def delete(self, name: str) -> None:
        self._catalog.delete(name)

    def record(
        self,
        name: str,
        version: str,
        batch: Batch,
        batch_id: str = "",
        skip: bool = False,
        step: ImportStep | None = None,
    ) -> Receipt:
        self.maintenance.make_room(name)
        return self._batch_writer.record(name, version, batch, batch_id, skip, step)

    def find_imports(self, name: str, fingerprints: Array) -> list[ImportMatch]:
        with self.database.read() as cursor:
            return find_imports(cursor, self._catalog.load(cursor, name), fingerprints)

    def import_batches(self, name: str, import_id: str, start: int, end: int) -> list[imports.Batch]:
        with self.database.read() as cursor:
            return batches_within(cursor, self._catalog.load(cursor, name), import_id, start, end)

    def query(self, name: str, selection: Selection, options: Options, by: Sequence[str] = ()) -> Report:
        with self.snapshot(name, selection) as snapshot:
            return queries.query(snapshot, selection, options, by)

    def history(self, name: str, selection: Selection, step: float, options: Options) -> list[Report]:
        # Its many steps would crowd the gauges' summaries out of the cache.
        with self.snapshot(name, selection, is_cached=False) as snapshot:
            return queries.history(snapshot, selection, step, options)

    def compare_versions(
        self, name: str, versions: Sequence[str], selection: Selection, options: Options, metric: str
    ) -> Comparison:
        queries.check_comparison(versions, selection)
        with self.snapshot(name, selection) as snapshot:
            return queries.compare_versions(snapshot, versions, selection, options, metric)

    def windows(self, name: str, windows: Mapping[str, float], state: RefreshState, most_slices: int) -> ModelWindows:
        with self.snapshot(name, exact_bytes=_EXACT_IN_GAUGES) as snapshot:
            return read_windows(snapshot, windows, state, most_slices)

    @contextmanager
    def snapshot(
        self,
        name: str,
        selection: Selection | None = None,
        is_cached: bool = True,
        exact_bytes: int = _EXACT_IN_A_QUERY,
    ) -> Iterator[Snapshot]:
        """Opens a snapshot of the model that has every batch that was acknowledged before this call."""
        for text in (selection.version, *(selection.slice or ())) if selection else ():
            limits.check_name("a version or slice", text or "all")
        self._joiner.drain(self._catalog.get(name))
        with self.database.read() as cursor:
            contents, now = Contents(cursor, self._catalog.load(cursor, name)), self.clock()
            reader = Reader(contents, self._summaries if is_cached else None, exact_bytes)
            yield Snapshot(contents, reader, now, kept_from(self._catalog.limits.retention, now), self._references)

    def set_reference(self, name: str, version: str, source: Batch | Selection) -> int:
        """Stores a reference from a batch or from recorded rows, and returns the number of rows in it."""
        if version:
            limits.check_name("the version", version)
        if isinstance(source, Selection):
            reference = self._recorded_reference(name, replace(source, version=source.version or version))
        else:
            reference = given_reference(self._catalog.get(name), version, source)
        if not (rows := int(reference.outputs.count(ROWS))):
            raise InvalidInput("the reference has no rows")
        data = encode_reference(reference)
        with self._catalog.changing(name):
            model = self._catalog.get(name)
            if version and version not in model.versions:
                self._catalog.check_room_for_version(model)
            self.database.write(lambda cursor: store_reference(cursor, model, version, data))
        return rows

    def _recorded_reference(self, name: str, selection: Selection) -> Reference:
        if selection.slice:
            raise InvalidInput("a reference cannot be a slice")
        with self.snapshot(name, selection) as snapshot:
            check_version(snapshot.model, selection.version)
            selected = select(snapshot, selection, spans_of(snapshot, selection), with_outputs=True)
            outputs = [selected.outputs_of(snapshot.model, version) for version in selected.versions]
            return Reference(merge(list(map(selected.labelled_of, selected.versions))), merge(outputs))
