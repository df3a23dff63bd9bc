"""Converts a store model by model, each in one transaction. After a crash, it goes on with the model that it was at."""

import time
from collections.abc import Iterator
from functools import partial

from ...core import cancellation
from ...core.summary import codec
from ...store import Cursor, Database, format_1, inbox, progress, schema
from ...store.database import verified
from ..join.inbox import LISTS, new_records
from ..log import log
from ..models.catalog import read_model
from ..models.model import LAYOUTS, Model
from ..segments.payloads import layout_at
from .final_rows import convert_parts, convert_segments
from .held_ids import HeldIds
from .imports import convert_to_imports
from .target import Target

_LOG_EVERY = 2.0


def convert_format_1(database: Database, now: float) -> None:
    """Does nothing to a store that has no rows of format 1. Replicas that start together take turns."""
    if _has_old_rows(database):
        log().info("the store has format 1, and is migrated before it is used")
        with database.lock("format 1"):
            if _has_old_rows(database):
                _convert_models(database, now)
    database.reclaim()


def _has_old_rows(database: Database) -> bool:
    with database.read() as cursor:
        return schema.has_format_1_rows(cursor)


def _convert_models(database: Database, now: float) -> None:
    with database.read() as cursor:
        left = cursor.rows("SELECT name FROM models JOIN format_1_models USING (id) ORDER BY name")
    for done, (name,) in enumerate(left):
        database.write(partial(_convert_model, name=name, place=f"{done + 1} of {len(left)}", now=now))
        database.tidy()
    database.write(_finish)
    log().info("the store is migrated", format=schema.FORMAT)


def _convert_model(cursor: Cursor, name: str, place: str, now: float) -> None:
    cancellation.check()
    model = read_model(cursor, name, *cursor.rows("SELECT id, revision FROM models WHERE name = ?", name)[0])
    # A replica can lose the lock with its connection, and another may then have converted the model.
    if not cursor.execute("DELETE FROM format_1_models WHERE id = ?", model.id):
        return
    _respell_layouts(cursor, model)
    target = Target(cursor, model, now)
    for last_round, expired_until in cursor.rows(
        "SELECT round, time FROM format_1_join_rounds WHERE model_id = ?", model.id
    ):
        cursor.execute(
            "UPDATE progress SET round = ?, expired_until = ? WHERE model_id = ?", last_round, expired_until, model.id
        )
    held = HeldIds(target, progress.of_model(cursor, model.id).expired_until)
    stages = {
        "rows with ids": held.convert_rows(),
        "index": held.convert_index(),
        "rows whose ids have expired": convert_segments(target, held),
        "summaries": convert_parts(target),
        "inbox": _convert_inbox(target),
    }
    next_log = 0.0
    for stage, steps in stages.items():
        for share in steps:
            cancellation.check()
            if time.monotonic() >= next_log:
                log().info("migrating the store", model=name, models=place, stage=stage, done=f"{share:.0%}")
                next_log = time.monotonic() + _LOG_EVERY
    for table in format_1.REPLACED:
        cursor.execute(f"DELETE FROM format_1_{table} WHERE model_id = ?", model.id)


def _respell_layouts(cursor: Cursor, model: Model) -> None:
    """A layout is looked up by its text. Under a new code, a prediction that is sent again would be a correction."""
    for code in range(len(model.lists.get(LAYOUTS, ()))):
        sql = "UPDATE names SET name = ? WHERE model_id = ? AND list = ? AND code = ?"
        cursor.execute(sql, layout_at(model, code).to_json(), model.id, LAYOUTS, code)


def _convert_inbox(target: Target) -> Iterator[float]:
    """Like each stage, it yields the share of its work that is done."""
    cursor, model = target.cursor, target.model
    ids = cursor.rows("SELECT id FROM format_1_inbox WHERE model_id = ? ORDER BY id", model.id)
    for done, (record_id,) in enumerate(ids):
        yield done / len(ids)
        [(data,)] = cursor.rows("SELECT entries FROM format_1_inbox WHERE model_id = ? AND id = ?", model.id, record_id)
        old = codec.decode(verified(data))
        template = inbox.Record(0, old["arrived"], old["wait"], has_times=1, only_held_ids=0, row_count=0, row_bytes=0)
        with target.change() as change:
            records = new_records(change.blobs, {name: old[name] for name in LISTS if old.get(name)}, template)
        inbox.post(cursor, model.id, records)


def _finish(cursor: Cursor) -> None:
    convert_to_imports(cursor)
    schema.drop_format_1(cursor)
