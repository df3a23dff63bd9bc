"""Stores a batch: once, whole, and on disk before it is acknowledged."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core import limits
from ..core.arrays import rows_by_code
from ..core.errors import Conflict, Fault, NotFound, Refusal, quote
from ..core.inputs.batch import Batch
from ..core.inputs.reader import Named
from ..core.parts.sums import Sums
from ..core.slices import within_limit
from ..store import Cursor, Database, ModelGone, batches, held, models, parts
from ..store.parts import NewPart, Series
from . import kinds
from .buckets import DAY, HOUR, bucket_codes
from .catalog import Catalog
from .filing import new_part, parts_of
from .intake import Intake, digest_of, take_in
from .join import Joiner
from .join.inbox import inbox_entries
from .join.layouts import Layout
from .model import LAYOUTS, Model, slice_list

BATCH_ID_MEMORY = 7 * DAY + HOUR
_BACKFILL_AGE = HOUR
_LAYOUTS_PER_MODEL = 100_000


class Receipt(NamedTuple):
    rows: int
    skipped_rows: int
    faults: list[Fault]


class _Request(NamedTuple):
    version: str
    batch: Batch
    batch_id: str
    digest: bytes
    skip: bool
    now: float


class Recorder:
    def __init__(self, database: Database, catalog: Catalog, joiner: Joiner, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._joiner, self._clock = database, catalog, joiner, clock
        self._touched: dict[tuple[int, str], tuple[float, float]] = {}
        # The models that have had a batch since upkeep last took the set.
        self.written: set[str] = set()

    def record(self, name: str, version: str, batch: Batch, batch_id: str, skip: bool) -> Receipt:
        model = self._catalog.get(name)
        digest = digest_of(batch, version, skip) if batch_id else b""
        if batch_id:
            limits.check_name("the batch id", batch_id)
        request = _Request(version, batch, batch_id, digest, skip, self._clock())
        try:
            self._joiner.make_room(model)
            receipt = self._store(model, request, may_add_names=False)
            if receipt is None:
                with self._catalog.changing(name):
                    receipt = self._store(self._catalog.get(name), request, may_add_names=True)
        except ModelGone:
            raise NotFound(f"model {quote(name)} was deleted") from None
        except Refusal:
            # A retry gets the first answer, even if the batch would be refused today.
            with self._database.read() as cursor:
                seen = batches.find(cursor, model.id, batch_id)
            if seen is None or seen.digest != digest:
                raise
            return _receipt_in(seen)
        assert receipt is not None
        self.written.add(name)
        return receipt

    def _store(self, model: Model, request: _Request, may_add_names: bool) -> Receipt | None:
        """None if the batch brings new names and may not add them."""
        now = request.now
        intake = take_in(model, request.version, request.batch, request.skip, now)
        intake, new_names = self._with_names(model, intake)
        new_version = intake.has_outputs and intake.version not in model.versions
        if (new_version or new_names) and not may_add_names:
            return None
        if new_version:
            self._catalog.check_room_for_version(model)
        checked, times = intake.checked, _good_times(intake, now)
        new_parts, entries = _skipped_parts(intake, now), []
        if intake.is_held:
            lists = {name: model.lists.get(name, []) + added for name, added in new_names.items()}
            entries = inbox_entries(replace(model, lists=model.lists | lists) if lists else model, intake, now)
        else:
            kind = kinds.COMPLETE if intake.has_labels else kinds.OUTPUTS
            new_parts += parts_of(checked.task, checked.counted(), intake.version, kind, now)
        receipt = Receipt(checked.rows.count - checked.skipped, checked.skipped, checked.faults)
        seen = batches.Seen(request.digest, json.dumps(receipt))
        expires = None if times[0] < now - _BACKFILL_AGE else int(now + BATCH_ID_MEMORY)
        touch = intake.has_outputs and self._needs_touch(model, intake.version, now, times[1])

        def write(cursor: Cursor) -> batches.Seen | None:
            if request.batch_id and (
                earlier := batches.claim(cursor, model.id, request.batch_id, seen, expires, int(times[1]))
            ):
                return earlier
            if new_version:
                models.add_version(cursor, model.id, intake.version)
            for list_name, names in new_names.items():
                models.extend_list(cursor, model.id, list_name, len(model.lists.get(list_name, ())), names)
            if new_version or new_names:
                models.revise(cursor, model.id)
            parts.insert(cursor, model.id, new_parts)
            held.post(cursor, model.id, entries)
            if touch:
                models.touch_version(cursor, model.id, intake.version, now, times[1])
            return None

        if earlier := self._database.write(write):
            if earlier.digest != request.digest:
                raise Conflict(f"the batch id {quote(request.batch_id)} was already used for other content")
            return _receipt_in(earlier)
        if touch:
            self._touched[model.id, intake.version] = now, times[1]
        self._joiner.posted(model, sum(map(len, entries)))
        return receipt

    def _with_names(self, model: Model, intake: Intake) -> tuple[Intake, dict[str, list[str]]]:
        """Holds slice values to their limit, and finds the names that the model's lists lack."""
        checked, slices, wanted = intake.checked, {}, {}
        for name, column in checked.rows.slices.items():
            known = model.codes(slice_list(name))
            if checked.bad is not None:
                # What a skipped row holds must not take up a place.
                column = Named(column.names, np.where(checked.bad, column.codes[checked.bad.argmin()], column.codes))
            names, codes = slices[name] = within_limit(column, known, self._catalog.limits.slice_values)
            wanted[slice_list(name)] = [names[code] for code in np.bincount(codes).nonzero()[0].tolist()]
        if slices:
            limits.check_count("slice columns in one model", len({*model.slice_columns, *slices}), limits.SLICE_COLUMNS)
            intake = intake._replace(checked=checked._replace(rows=replace(checked.rows, slices=slices)))
        if intake.is_held and intake.has_outputs:
            layout, layouts = Layout.of(intake.version, checked.task, checked.rows).to_json(), model.codes(LAYOUTS)
            if layout not in layouts:
                limits.check_count("versions and sets of columns", len(layouts) + 1, _LAYOUTS_PER_MODEL)
                wanted[LAYOUTS] = [layout]
        new = {name: [item for item in items if item not in model.codes(name)] for name, items in wanted.items()}
        return intake, {name: items for name, items in new.items() if items and checked.skipped < checked.rows.count}

    def _needs_touch(self, model: Model, version: str, now: float, last_row: float) -> bool:
        """A version's times are written at most once a second, so that replicas do not queue for its row."""
        if len(self._touched) > 10_000:
            self._touched.clear()
        then, row_then = self._touched.get((model.id, version), (-np.inf, -np.inf))
        return not (0 <= now - then < 1 and last_row < row_then + 60)


def _good_times(intake: Intake, now: float) -> tuple[float, float]:
    """The earliest and the latest."""
    times, bad = intake.checked.rows.times, intake.checked.bad
    if times is not None and bad is not None:
        times = times[~bad]
    return (now, now) if times is None or not len(times) else (float(times.min()), float(times.max()))


def _skipped_parts(intake: Intake, now: float) -> list[NewPart]:
    """Counts skipped rows at their own times, where those are good."""
    checked = intake.checked
    if checked.bad is None:
        return []
    times = np.full(checked.skipped, now)
    if checked.rows.times is not None:
        times = np.nan_to_num(checked.rows.times[checked.bad], nan=now)
    codes = bucket_codes(times, now)
    series = Series("", "", intake.version, kinds.COMPLETE)
    return [
        new_part(series, times[index[0]], {"invalid_rows": Sums(len(index))}, now)
        for _, index in rows_by_code(np.zeros(len(times), int) if codes is None else codes)
    ]


def _receipt_in(seen: batches.Seen) -> Receipt:
    rows, skipped, faults = json.loads(seen.receipt)
    return Receipt(rows, skipped, [Fault(*fault) for fault in faults])
