"""The tables of imports, which say which rows of which files a model has. Only the sender can read their hashes."""

from collections.abc import Iterator
from typing import NamedTuple

from .database import Cursor, new_id, verified, with_checksum

_BATCHES_PER_READ = 500


class Columns(NamedTuple):
    has_ids: int
    has_labels: int
    has_outputs: int


class Import(NamedTuple):
    """One file's rows. `created`, `written` and `intact_since` come from `new_id`, and only put writes in order."""

    id: str
    first_position: int
    end_position: int
    batches: int
    has_ids: int
    has_labels: int
    has_outputs: int
    created: int
    written: int
    intact_since: int  # only a write by another import after this can have replaced its rows
    ids_expire: int | None  # the time when the first of its ids do
    last_row: int  # the latest of its rows' times


class Batch(NamedTuple):
    """One batch of an import. The proto's ImportBatch describes the fields."""

    start: int
    row_count: int
    digest: bytes
    checksums: bytes
    rows_per_checksum: int
    open_ended: int
    ids_expire: int | None


def of_model(cursor: Cursor, model_id: int) -> list[Import]:
    """Returns the model's imports, newest first."""
    sql = f"SELECT {', '.join(Import._fields)} FROM imports WHERE model_id = ? ORDER BY created DESC, id"
    return list(map(Import._make, cursor.rows(sql, model_id)))


def note_write(cursor: Cursor, model_id: int, import_id: str, columns: Columns, last_row: int, restores: bool) -> None:
    """Creates the import if it is new. On PostgreSQL this also locks its row until the transaction ends."""
    stamp = new_id()
    sql = """INSERT INTO imports VALUES (?, ?, 0, 0, 0, ?, ?, ?, ?, ?, ?, NULL, ?) ON CONFLICT (model_id, id) DO UPDATE
        SET has_ids = excluded.has_ids, has_labels = excluded.has_labels, has_outputs = excluded.has_outputs,
            written = excluded.written,
            intact_since = CASE WHEN ? = 1 THEN excluded.written ELSE imports.intact_since END,
            last_row = CASE WHEN imports.last_row > excluded.last_row
                THEN imports.last_row ELSE excluded.last_row END"""
    cursor.execute(sql, model_id, import_id, *columns, stamp, stamp, stamp, last_row, int(restores))


def extent(cursor: Cursor, model_id: int, import_id: str) -> tuple[int, int, int]:
    """Returns an import's first position, its end and its number of batches."""
    sql = "SELECT first_position, end_position, batches FROM imports WHERE model_id = ? AND id = ?"
    start, end, batches = cursor.rows(sql, model_id, import_id)[0]
    return start, end, batches


def add_batch(cursor: Cursor, model_id: int, import_id: str, batch: Batch, fingerprints: bytes) -> None:
    """Adds a batch to an import. It replaces a batch that starts at the same position."""
    start, end, number = extent(cursor, model_id, import_id)
    key = model_id, import_id
    cursor.execute("DELETE FROM import_batches WHERE model_id = ? AND import_id = ? AND start = ?", *key, batch.start)
    stored = batch._replace(checksums=with_checksum(batch.checksums))
    columns = ("model_id", "import_id", "number", *Batch._fields, "fingerprints")
    cursor.insert("import_batches", columns, [(*key, number, *stored, with_checksum(fingerprints))])
    sql = """UPDATE imports SET first_position = ?, end_position = ?, batches = batches + 1,
        ids_expire = coalesce(ids_expire, ?) WHERE model_id = ? AND id = ?"""
    cursor.execute(sql, min(start, batch.start), max(end, batch.start + batch.row_count), batch.ids_expire, *key)


def batches_within(cursor: Cursor, model_id: int, import_id: str, start: int, end: int) -> list[Batch]:
    """Returns the batches that have any row of the range, in order."""
    of_import = "FROM import_batches WHERE model_id = ? AND import_id = ?"
    sql = f"SELECT start {of_import} AND start <= ? ORDER BY start DESC LIMIT 1"
    first = next((position for (position,) in cursor.rows(sql, model_id, import_id, start)), start)
    sql = f"""SELECT {", ".join(Batch._fields)} {of_import}
        AND start >= ? AND start < ? AND start + row_count > ? ORDER BY start"""
    found = map(Batch._make, cursor.rows(sql, model_id, import_id, first, end, start))
    return [batch._replace(checksums=bytes(verified(batch.checksums))) for batch in found]


def fingerprints(cursor: Cursor, model_id: int) -> Iterator[list[tuple[str, int, memoryview]]]:
    """Yields each batch's import, number and fingerprints, a page of batches at a time."""
    sql = """SELECT import_id, start, number, fingerprints FROM import_batches
        WHERE (model_id, import_id, start) > (?, ?, ?) AND model_id <= ? ORDER BY model_id, import_id, start LIMIT ?"""
    after = "", 0
    while rows := cursor.rows(sql, model_id, *after, model_id, _BATCHES_PER_READ):
        yield [(import_id, number, verified(data)) for import_id, _, number, data in rows]
        after = rows[-1][:2]


def delete_before(cursor: Cursor, model_id: int, rows_before: int, now: int) -> None:
    """Deletes the imports whose rows are all older than `rows_before`, and whose ids have expired."""
    sql = """DELETE FROM imports WHERE model_id = ? AND last_row < ? AND NOT EXISTS (
        SELECT 1 FROM import_batches b WHERE b.model_id = imports.model_id AND import_id = id AND b.ids_expire > ?)"""
    cursor.execute(sql, model_id, rows_before, now)
