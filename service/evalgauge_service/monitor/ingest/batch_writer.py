"""Stores a batch: once, whole, and on disk before it is acknowledged."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...core import limits
from ...core.columns.batch import Batch
from ...core.errors import UNCODED, Advice, Conflict, Fault, Refusal, quote
from ...store import Cursor, Database, ModelGone, Superseded, batches, inbox, models
from ..buckets import DAY, HOUR, MINUTE
from ..join import Joiner
from ..join.inbox import new_records
from ..models.catalog import Catalog
from ..models.model import Model
from ..summaries.change import Change
from .final_rows import add_final_rows, add_skipped_rows
from .imports import ImportStep, check_step, write_step
from .intake import Intake, digest_of, take_in
from .join_entries import entries_of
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
    """Reads a fault from a stored receipt.

    Version 0.1.0 stored only the first four fields, with the whole message in place of the cause.
    """
    return Fault(reason, cause, Advice(*advice) if advice else None, column, first_row, rows)


class _Request(NamedTuple):
    version: str
    batch: Batch
    batch_id: str
    digest: bytes
    skip: bool
    now: float
    step: ImportStep | None


class _VersionKey(NamedTuple):
    model_id: int
    version: str


class _Activity(NamedTuple):
    """When a version last had a batch, and the latest time among that batch's rows."""

    last_batch: float
    last_row: float


class _Write(NamedTuple):
    """All that one batch changes."""

    model: Model
    claim: batches.Claim
    names: NewNames | None
    version: str
    activity: _Activity
    saves_activity: bool
    change: Change
    records: list[inbox.Record]
    import_step: ImportStep | None


class BatchWriter:
    def __init__(self, database: Database, catalog: Catalog, joiner: Joiner, clock: Callable[[], float]) -> None:
        self._database, self._catalog, self._joiner, self._clock = database, catalog, joiner, clock
        # For each model that has had a batch, the bytes of segments and chunks that maintenance has yet to number.
        self.unnumbered: Counter[str] = Counter()
        self._saved_activity: dict[_VersionKey, _Activity] = {}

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
                cause = f"the batch id {quote(batch_id)} was already used for other content"
                raise Conflict(Fault("batch_id_reused", cause)) from None
            raise

    def _check_and_store(self, model: Model, request: _Request) -> Receipt:
        """Checks and stores the batch.

        It takes the model's lock only if the batch brings new names, or if `model` proves to be out of date.
        """
        try:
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
        change, records = Change(self._database.write, names.added_to(model) if names else model, now), []
        add_skipped_rows(change, intake)
        if intake.uses_join:
            only_held_ids = bool(request.step and request.step.only_held_ids)
            flags = int(checked.rows.times is not None), int(only_held_ids)
            template = inbox.Record(0, now, model.settings.label_wait, *flags, row_count=0, row_bytes=0)
            records = new_records(change.blobs, entries_of(change.model, intake, now), template)
        else:
            add_final_rows(change, intake)
        receipt = Receipt(checked.rows.count - checked.skipped, checked.skipped, checked.faults)
        first_row, last_row = _good_times(intake, now)
        expires = None if first_row < now - _BACKFILL_AGE else int(now + BATCH_ID_MEMORY)
        claim = batches.Claim(model.id, request.batch_id, request.digest, receipt.to_json(), expires, int(last_row))
        key, activity = _VersionKey(model.id, version), _Activity(now, last_row)
        saves_activity = intake.has_outputs and self._is_worth_saving(key, activity)
        write = _Write(model, claim, names, version, activity, saves_activity, change, records, request.step)
        try:
            self._database.write_together(_write_all, write)
        except (Refusal, Superseded):
            change.blobs.discard()
            raise
        if saves_activity:
            self._saved_activity[key] = activity
        self._joiner.count_posted(model, records)
        self.unnumbered[model.name] += change.size
        return receipt

    def _is_worth_saving(self, key: _VersionKey, activity: _Activity) -> bool:
        """Whether to write a version's activity: once a second, or when its rows' times move on by a minute.

        Writing it for every batch would make replicas queue for the version's row.
        """
        if len(self._saved_activity) > 10_000:
            self._saved_activity.clear()
        saved = self._saved_activity.get(key)
        if saved is None or activity.last_row >= saved.last_row + MINUTE:
            return True
        return not 0 <= activity.last_batch - saved.last_batch < 1


def _write_all(cursor: Cursor, writes: Sequence[_Write]) -> None:
    """Stores several batches in one transaction.

    It raises Superseded if a batch id is taken, or a batch was checked against a model that has changed since.
    """
    batches.claim(cursor, [write.claim for write in writes if write.claim.batch_id])
    for model in {write.model for write in writes}:
        if models.find(cursor, model.name) != (model.id, model.revision):
            raise Superseded
        of_model = [write for write in writes if write.model is model]
        Change.commit_all(cursor, [write.change for write in of_model])
        inbox.post(cursor, model.id, [record for write in of_model for record in write.records])
    for write in writes:
        if write.names:
            write.names.write(cursor, write.model)
        if write.saves_activity:
            models.touch_version(cursor, write.model.id, write.version, *write.activity)
        if write.import_step:
            write_step(cursor, write.model, write.import_step, *write.activity)


def _good_times(intake: Intake, now: float) -> tuple[float, float]:
    """Returns the earliest and the latest time of the rows that were not skipped."""
    times, bad = intake.checked.rows.times, intake.checked.bad
    if times is not None and bad is not None:
        times = times[~bad]
    return (now, now) if times is None or not len(times) else (float(times.min()), float(times.max()))
