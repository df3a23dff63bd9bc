"""The tables, and the steps from each format of the store to the next.

Times are seconds since 1970 UTC. Every table is keyed by model, and loses a model's rows when it is deleted.
"""

from . import format_1
from .database import Cursor, StoreError
from .format_1 import MODEL

_FORMAT_2 = [
    "ALTER TABLE models ADD COLUMN is_deleted BIGINT NOT NULL DEFAULT 0",
    *(f"ALTER TABLE {table} RENAME TO format_1_{table}" for table in format_1.REPLACED),
    "CREATE TABLE format_1_models AS SELECT id FROM models",  # those that are still to be converted
    "ALTER TABLE evalgauge_format ADD COLUMN has_format_1_rows BIGINT NOT NULL DEFAULT 1",
    f"""CREATE TABLE blobs (
        {MODEL}, id BIGINT NOT NULL, part BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (model_id, id, part))""",
    f"CREATE TABLE staged_blobs ({MODEL}, id BIGINT NOT NULL, since BIGINT NOT NULL, PRIMARY KEY (model_id, id))",
    f"""CREATE TABLE progress (
        {MODEL}, seq BIGINT NOT NULL, round BIGINT NOT NULL, expired_until DOUBLE PRECISION NOT NULL,
        last_arrival DOUBLE PRECISION NOT NULL, deleted_before BIGINT NOT NULL, PRIMARY KEY (model_id))""",
    "INSERT INTO progress SELECT id, 0, 0, 0, 0, -1099511627776 FROM models",
    f"""CREATE TABLE segments (
        {MODEL}, id BIGINT NOT NULL, kind TEXT NOT NULL, is_removal BIGINT NOT NULL,
        first_time DOUBLE PRECISION NOT NULL, last_time DOUBLE PRECISION NOT NULL,
        first_completed DOUBLE PRECISION NOT NULL, last_completed DOUBLE PRECISION NOT NULL,
        first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL, deadline BIGINT NOT NULL,
        layouts TEXT NOT NULL, row_count BIGINT NOT NULL, size BIGINT NOT NULL, stored_size BIGINT NOT NULL,
        level BIGINT NOT NULL, written BIGINT NOT NULL, width_class BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    f"""CREATE TABLE chunks (
        {MODEL}, id BIGINT NOT NULL, kind TEXT NOT NULL, slice_column TEXT NOT NULL, version TEXT NOT NULL,
        start BIGINT NOT NULL, width BIGINT NOT NULL, first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL,
        row_count BIGINT NOT NULL, size BIGINT NOT NULL, written BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    "CREATE INDEX chunks_by_time ON chunks (model_id, kind, slice_column, start, last_seq)",
    "CREATE INDEX chunks_by_seq ON chunks (model_id, last_seq)",
    f"""CREATE TABLE rollups (
        {MODEL}, id BIGINT NOT NULL, kind TEXT NOT NULL, grouped_by TEXT NOT NULL, version TEXT NOT NULL,
        start BIGINT NOT NULL, width BIGINT NOT NULL, as_of BIGINT NOT NULL, updates BIGINT NOT NULL,
        lost_bits DOUBLE PRECISION NOT NULL, size BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    "CREATE INDEX rollups_by_subject ON rollups (model_id, kind, grouped_by, version)",
    f"""CREATE TABLE inbox (
        {MODEL}, id BIGINT NOT NULL, position BIGINT NOT NULL, arrived DOUBLE PRECISION NOT NULL,
        label_wait DOUBLE PRECISION NOT NULL, has_times BIGINT NOT NULL, only_held_ids BIGINT NOT NULL,
        row_count BIGINT NOT NULL, row_bytes BIGINT NOT NULL, rows_taken BIGINT NOT NULL,
        is_set_aside BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    "CREATE INDEX inbox_by_position ON inbox (model_id, position)",
    f"""CREATE TABLE runs (
        {MODEL}, id BIGINT NOT NULL, list TEXT NOT NULL, position BIGINT NOT NULL, page_bits BIGINT NOT NULL,
        filter_words BIGINT NOT NULL, row_count BIGINT NOT NULL, deadline BIGINT NOT NULL, packing TEXT NOT NULL,
        state TEXT NOT NULL, touched BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    *(
        f"""CREATE TABLE {table} (
        {MODEL}, run BIGINT NOT NULL, page BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (model_id, run, page))"""
        for table in ("entry_pages", "filter_pages")
    ),
    f"""CREATE TABLE imports (
        {MODEL}, id TEXT NOT NULL, first_position BIGINT NOT NULL, end_position BIGINT NOT NULL,
        batches BIGINT NOT NULL, has_ids BIGINT NOT NULL, has_labels BIGINT NOT NULL, has_outputs BIGINT NOT NULL,
        created BIGINT NOT NULL, written BIGINT NOT NULL, intact_since BIGINT NOT NULL, ids_expire BIGINT,
        last_row BIGINT NOT NULL, PRIMARY KEY (model_id, id))""",
    """CREATE TABLE import_batches (
        model_id BIGINT NOT NULL, import_id TEXT NOT NULL, start BIGINT NOT NULL, number BIGINT NOT NULL,
        row_count BIGINT NOT NULL, rows_per_checksum BIGINT NOT NULL, open_ended BIGINT NOT NULL, ids_expire BIGINT,
        digest BYTEA NOT NULL, checksums BYTEA NOT NULL, fingerprints BYTEA NOT NULL,
        PRIMARY KEY (model_id, import_id, start),
        FOREIGN KEY (model_id, import_id) REFERENCES imports (model_id, id) ON DELETE CASCADE)""",
]

# MIGRATIONS[n] takes the tables of format n to those of n + 1. A released step never changes.
MIGRATIONS = [format_1.CREATE, _FORMAT_2]
FORMAT = len(MIGRATIONS)
# The tables, in an order in which they can be filled.
TABLES = [
    *(sql.split()[2] for sql in format_1.CREATE if "CREATE TABLE" in sql and sql.split()[2] not in format_1.REPLACED),
    *(sql.split()[2] for sql in _FORMAT_2 if "CREATE TABLE" in sql and "format_1" not in sql),
]


def refuse_if_newer(found: int, store_name: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{store_name} has store format {found}, and this evalgauge reads up to {FORMAT}. Upgrade evalgauge; "
            "the store was not changed"
        )


def migrate(cursor: Cursor, found: int) -> None:
    """Brings a store's tables from format `found` to the latest. An empty database has format 0.

    The rows of format 1 are left in their renamed tables for `monitor/migration`, which can read them.
    """
    if not found:
        cursor.execute("CREATE TABLE evalgauge_format (format BIGINT NOT NULL)")
        cursor.execute("INSERT INTO evalgauge_format VALUES (0)")
    for step in MIGRATIONS[found:]:
        for sql in step:
            cursor.execute(sql)
    cursor.execute("UPDATE evalgauge_format SET format = ?", FORMAT)
    if not found:
        drop_format_1(cursor)


def has_format_1_rows(cursor: Cursor) -> bool:
    return bool(cursor.rows("SELECT has_format_1_rows FROM evalgauge_format")[0][0])


def drop_format_1(cursor: Cursor) -> None:
    for table in (*format_1.REPLACED, "models"):
        cursor.execute(f"DROP TABLE format_1_{table}")
    cursor.execute("UPDATE evalgauge_format SET has_format_1_rows = 0")
