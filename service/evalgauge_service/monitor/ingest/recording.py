"""Stores a batch: once, whole, and on disk before it is acknowledged."""

import json
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...core import limits
from ...core.columns.batch import Batch
from ...core.errors import UNCODED, Advice, Conflict, Fault, Refusal, quote
from ...store import Cursor, Database, ModelGone, Superseded, batches, chunks, join_tables, models
from ...store.chunks import NewChunk
from ..chunks import kinds
from ..chunks.buckets import DAY, HOUR
from ..chunks.chunk_writer import parts_of, skipped_parts
from ..join import Joiner
from ..join.inbox import inbox_entries
from ..models.catalog import Catalog
from ..models.model import Model
from .imports import ImportStep, check_step, write_step
from .intake import Intake, digest_of, take_in
from .new_names import NewNames, with_names

BATCH_ID_MEMORY = 7 * DAY + HOUR
_BACKFILL_AGE = HOUR


class Receipt(NamedTuple):
    rows: int
    skipped_rows: int
    faults: list[Fault]

    def to_json(self) -> str:
        faults = [[it.column, it.first_row, it.rows, it.cause, it.reason, it.advice] for it in self.faults]
        return json.dumps([self.rows, self.skipped_rows, faults])

    @classmethod
    def from_json(cls, text: str) -> "Receipt":
        rows, skipped_rows, faults = json.loads(text)
        return cls(rows, skipped_rows, [_stored_fault(*fields) for fields in faults])


def _stored_fault(
    column: str, first_row: int, rows: int, cause: str, reason: str = UNCODED, advice: list[str] | None = None
) -> Fault:
    """Version 0.1.0 stored only the first four fields, with the whole message in place of the cause."""
    return Fault(reason, cause, Advice(*advice) if advice else None, column, first_row, rows)


class _Request(NamedTuple):
    version: str
    batch: Batch
    batch_id: str
    digest: bytes
    skip: bool
    now: float
    step: ImportStep | None


class _Write(NamedTuple):
    """All that one batch changes."""

    model: Model
    claim: batches.Claim
    names: NewNames | None
    parts: list[NewChunk]
    inbox: list[bytes]
    touch: tuple[str, float, float] | None  # the version, and the times of its last batch and last row
    imported: tuple[ImportStep, float, float] | None  # the step, and the times of the batch and its last row


class Recorder:
    def __init__(self, database: Database, catalog: Catalog, joiner: Joiner, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._joiner, self._clock = database, catalog, joiner, clock
        # The models that have had a batch since upkeep last took this, and the bytes of their new parts.
        self.written: Counter[str] = Counter()
        self._touched: dict[tuple[int, str], tuple[float, float]] = {}

    def record(
        self, name: str, version: str, batch: Batch, batch_id: str, skip: bool, step: ImportStep | None
    ) -> Receipt:
        model = self._catalog.last_seen(name)
        digest = digest_of(batch, version, skip) if batch_id else b""
        if batch_id:
            limits.check_name("the batch id", batch_id)
        if step:
            check_step(step, has_ids="ids" in batch.columns)
        try:
            return self._check_and_store(model, _Request(version, batch, batch_id, digest, skip, self._clock(), step))
        except (Refusal, Superseded) as failure:
            # A retry gets the first answer, even if the batch would be refused today.
            with self._database.read() as cursor:
                seen = batches.find(cursor, self._catalog.load(cursor, name).id, batch_id)
            if seen and seen.digest == digest:
                return Receipt.from_json(seen.receipt)
            if seen and isinstance(failure, Superseded):
                raise Conflict(f"the batch id {quote(batch_id)} was already used for other content") from None
            raise

    def _check_and_store(self, model: Model, request: _Request) -> Receipt:
        """It takes the model's lock only if the batch brings new names, or `model` proves to be out of date."""
        try:
            self._joiner.make_room(model)
            intake, names = self._check(model, request)
            if names is None:
                return self._store(model, request, intake, names)
        except (Refusal, Superseded, ModelGone):
            if self._catalog.get(model.name) is model:
                raise
        with self._catalog.changing(model.name):
            if (current := self._catalog.get(model.name)) is not model:
                intake, names = self._check(current, request)
            if names and names.version:
                self._catalog.check_room_for_version(current)
            return self._store(current, request, intake, names)

    def _check(self, model: Model, request: _Request) -> tuple[Intake, NewNames | None]:
        intake = take_in(model, request.version, request.batch, request.skip, request.now)
        return with_names(model, intake, self._catalog.limits.slice_values)

    def _store(self, model: Model, request: _Request, intake: Intake, names: NewNames | None) -> Receipt:
        checked, version, now = intake.checked, intake.version, request.now
        new_parts, inbox = skipped_parts(checked, version, now), []
        if intake.is_held:
            only_held_ids = bool(request.step and request.step.only_held_ids)
            inbox = inbox_entries(names.added_to(model) if names else model, intake, now, only_held_ids)
        else:
            kind = kinds.COMPLETE if intake.has_labels else kinds.OUTPUTS
            new_parts += parts_of(checked.task, checked.counted(), version, kind, now)
        receipt = Receipt(checked.rows.count - checked.skipped, checked.skipped, checked.faults)
        first_row, last_row = _good_times(intake, now)
        expires = None if first_row < now - _BACKFILL_AGE else int(now + BATCH_ID_MEMORY)
        claim = batches.Claim(model.id, request.batch_id, request.digest, receipt.to_json(), expires, int(last_row))
        is_due = intake.has_outputs and self._needs_touch(model, version, now, last_row)
        touch = (version, now, last_row) if is_due else None
        imported = (request.step, now, last_row) if request.step else None
        self._database.write_together(_write_all, _Write(model, claim, names, new_parts, inbox, touch, imported))
        if touch:
            self._touched[model.id, version] = now, last_row
        self._joiner.posted(model, sum(map(len, inbox)))
        self.written[model.name] += sum([len(part.summary) for part in new_parts])
        return receipt

    def _needs_touch(self, model: Model, version: str, now: float, last_row: float) -> bool:
        """A version's times are written at most once a second, so that replicas do not queue for its row."""
        if len(self._touched) > 10_000:
            self._touched.clear()
        then, row_then = self._touched.get((model.id, version), (-math.inf, -math.inf))
        return not (0 <= now - then < 1 and last_row < row_then + 60)


def _write_all(cursor: Cursor, writes: Sequence[_Write]) -> None:
    """Raises Superseded if a batch id is taken, or a batch was checked against a model that has changed since."""
    batches.claim(cursor, [write.claim for write in writes if write.claim.batch_id])
    for model in {write.model for write in writes}:
        if models.find(cursor, model.name) != (model.id, model.revision):
            raise Superseded
        chunks.insert(cursor, model.id, [part for write in writes if write.model is model for part in write.parts])
    for write in writes:
        if write.names:
            write.names.write(cursor, write.model)
        join_tables.post(cursor, write.model.id, write.inbox)
        if write.touch:
            models.touch_version(cursor, write.model.id, *write.touch)
        if write.imported:
            write_step(cursor, write.model, *write.imported)


def _good_times(intake: Intake, now: float) -> tuple[float, float]:
    """The earliest and the latest."""
    times, bad = intake.checked.rows.times, intake.checked.bad
    if times is not None and bad is not None:
        times = times[~bad]
    return (now, now) if times is None or not len(times) else (float(times.min()), float(times.max()))
