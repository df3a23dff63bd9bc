"""The tables of models, and of their versions, references and lists of names."""

import uuid
from collections.abc import Sequence
from typing import NamedTuple

from . import progress
from .database import Cursor, new_id, read_values, with_checksum

# Each has its key after the model's id, and how many of its rows to delete in one transaction.
_LARGE_TABLES = (
    ("blobs", "id, part", 16),
    ("entry_pages", "run, page", 1_000),
    ("filter_pages", "run, page", 2_000),
    ("chunks", "id", 2_000),
    ("batches", "batch_id", 2_000),
    ("import_batches", "import_id, start", 100),
)


class VersionRow(NamedTuple):
    name: str
    task: str | None
    last_batch: float | None  # when its last batch arrived
    last_row: float | None  # the latest of its rows' times, or their labels'


def find(cursor: Cursor, name: str) -> tuple[int, int] | None:
    """Returns the model's id and revision. Every change raises the revision, except that of a version's times."""
    rows = cursor.rows("SELECT id, revision FROM models WHERE name = ?", name)
    return rows[0] if rows else None


def names_after(cursor: Cursor, after: str, limit: int) -> list[str]:
    sql = "SELECT name FROM models WHERE name > ? AND is_deleted = 0 ORDER BY name LIMIT ?"
    return [name for (name,) in cursor.rows(sql, after, limit)]


def count(cursor: Cursor) -> int:
    return int(cursor.rows("SELECT count(*) FROM models WHERE is_deleted = 0")[0][0])


def create(cursor: Cursor, name: str, settings: str) -> int:
    model_id = new_id()
    cursor.execute("INSERT INTO models VALUES (?, ?, 0, ?, 0)", model_id, name, settings)
    progress.create(cursor, model_id)
    return model_id


def mark_deleted(cursor: Cursor, model_id: int) -> None:
    """Hides a model and frees its name. Its rows are left to `erase_some`."""
    cursor.execute("UPDATE models SET is_deleted = 1, name = ? WHERE id = ?", uuid.uuid4().hex, model_id)


def deleted(cursor: Cursor) -> list[int]:
    return [model_id for (model_id,) in cursor.rows("SELECT id FROM models WHERE is_deleted = 1")]


def erase_some(cursor: Cursor, model_id: int) -> bool:
    """Deletes a bounded part of a deleted model, so that other writers get their turn. Says whether more is left."""
    for table, key, most in _LARGE_TABLES:
        some = f"SELECT {key} FROM {table} WHERE model_id = ? LIMIT {most}"
        if cursor.execute(f"DELETE FROM {table} WHERE model_id = ? AND ({key}) IN ({some})", model_id, model_id):
            return True
    cursor.execute("DELETE FROM models WHERE id = ?", model_id)
    return False


def settings(cursor: Cursor, model_id: int) -> str:
    return str(cursor.rows("SELECT settings FROM models WHERE id = ?", model_id)[0][0])


def revise(cursor: Cursor, model_id: int, settings: str | None = None) -> None:
    sql = "UPDATE models SET revision = revision + 1, settings = coalesce(?, settings) WHERE id = ?"
    cursor.execute(sql, settings, model_id)


def versions(cursor: Cursor, model_id: int) -> list[VersionRow]:
    rows = cursor.rows("SELECT name, task, last_batch, last_row FROM versions WHERE model_id = ?", model_id)
    return sorted(map(VersionRow._make, rows))


def add_version(cursor: Cursor, model_id: int, name: str, task: str | None = None) -> None:
    sql = """INSERT INTO versions (model_id, name, task) VALUES (?, ?, ?)
        ON CONFLICT (model_id, name) DO UPDATE SET task = coalesce(excluded.task, versions.task)"""
    cursor.execute(sql, model_id, name, task)


def touch_version(cursor: Cursor, model_id: int, name: str, last_batch: float | None, last_row: float) -> None:
    sql = """UPDATE versions SET last_batch = coalesce(?, last_batch),
        last_row = CASE WHEN last_row > ? THEN last_row ELSE ? END WHERE model_id = ? AND name = ?"""
    cursor.execute(sql, last_batch, last_row, last_row, model_id, name)


def name_lists(cursor: Cursor, model_id: int) -> dict[str, list[str]]:
    """Returns the model's lists by name. They only grow, so that a position in one can stand for the name there."""
    lists: dict[str, list[str]] = {}
    for list_name, name in cursor.rows("SELECT list, name FROM names WHERE model_id = ? ORDER BY list, code", model_id):
        lists.setdefault(list_name, []).append(name)
    return lists


def extend_list(cursor: Cursor, model_id: int, list_name: str, length: int, names: Sequence[str]) -> None:
    rows = [(model_id, list_name, code, name) for code, name in enumerate(names, length)]
    cursor.insert("names", ("model_id", "list", "code", "name"), rows)


def reference_ids(cursor: Cursor, model_id: int) -> dict[str, int]:
    """Returns the id of each version's reference. The reference for the whole model is under ""."""
    return dict(cursor.rows("SELECT version, id FROM reference_summaries WHERE model_id = ?", model_id))


def reference(cursor: Cursor, model_id: int, reference_id: int) -> memoryview:
    return read_values(cursor, "reference_summaries", "summary", model_id, [reference_id])[0]


def set_reference(cursor: Cursor, model_id: int, version: str, summary: bytes) -> None:
    sql = """INSERT INTO reference_summaries VALUES (?, ?, ?, ?)
        ON CONFLICT (model_id, version) DO UPDATE SET id = excluded.id, summary = excluded.summary"""
    cursor.execute(sql, model_id, version, new_id(), with_checksum(summary))
