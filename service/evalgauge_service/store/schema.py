"""The tables, and the steps from each format of the store to the next.

Times are seconds since 1970 UTC. Every table is keyed by model, and loses a model's rows when it is deleted.
"""

from collections.abc import Callable, Sequence

from .database import Cursor, StoreError
from .format_1_imports import convert_to_imports

_MODEL = "model_id BIGINT NOT NULL REFERENCES models (id) ON DELETE CASCADE"
_SERIES = "slice_column TEXT NOT NULL, slice_value TEXT NOT NULL, version TEXT NOT NULL, kind TEXT NOT NULL"
_BUCKET = "start BIGINT NOT NULL, width BIGINT NOT NULL"

_FORMAT_1 = [
    """CREATE TABLE models (
        id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL, settings TEXT NOT NULL)""",
    f"""CREATE TABLE versions (
        {_MODEL}, name TEXT NOT NULL, task TEXT, last_batch DOUBLE PRECISION, last_row DOUBLE PRECISION,
        PRIMARY KEY (model_id, name))""",
    f"""CREATE TABLE names (
        {_MODEL}, list TEXT NOT NULL, code BIGINT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (model_id, list, code))""",
    f"""CREATE TABLE reference_summaries (
        {_MODEL}, version TEXT NOT NULL, id BIGINT NOT NULL, summary BYTEA NOT NULL,
        PRIMARY KEY (model_id, version))""",
    f"""CREATE TABLE batches (
        {_MODEL}, batch_id TEXT NOT NULL, digest BYTEA NOT NULL, receipt TEXT NOT NULL, expires BIGINT,
        last_row BIGINT NOT NULL, PRIMARY KEY (model_id, batch_id))""",
    "CREATE INDEX batches_by_expiry ON batches (model_id, expires)",
    f"""CREATE TABLE parts (
        {_MODEL}, id BIGINT NOT NULL, {_SERIES}, {_BUCKET}, row_count BIGINT NOT NULL, arrived BIGINT NOT NULL,
        segment BIGINT NOT NULL, is_raw BIGINT NOT NULL, size BIGINT NOT NULL, summary BYTEA NOT NULL,
        PRIMARY KEY (model_id, id))""",
    # It holds every column but the summary, so that listing chunks never reads the table.
    """CREATE INDEX parts_by_time ON parts (
        model_id, slice_column, start, width, slice_value, version, kind, id, row_count, arrived, segment, is_raw,
        size)""",
    "CREATE INDEX parts_by_segment ON parts (model_id, segment) WHERE segment <> 0",
    f"""CREATE TABLE rollups (
        {_MODEL}, id BIGINT NOT NULL, {_SERIES}, {_BUCKET}, size BIGINT NOT NULL, members BYTEA NOT NULL,
        summary BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    "CREATE INDEX rollups_by_time ON rollups (model_id, slice_column, start)",
    f"""CREATE TABLE inbox (
        {_MODEL}, id BIGINT NOT NULL, size BIGINT NOT NULL, entries BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    f"""CREATE TABLE runs (
        {_MODEL}, id BIGINT NOT NULL, list TEXT NOT NULL, position BIGINT NOT NULL, bits BIGINT NOT NULL,
        row_count BIGINT NOT NULL, deadline BIGINT NOT NULL, columns TEXT NOT NULL, PRIMARY KEY (model_id, id))""",
    *(
        f"""CREATE TABLE {table} (
        {_MODEL}, run BIGINT NOT NULL, page BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (model_id, run, page))"""
        for table in ("key_pages", "entry_pages")
    ),
    f"""CREATE TABLE segments (
        {_MODEL}, id BIGINT NOT NULL, version TEXT NOT NULL, kind TEXT NOT NULL, {_BUCKET},
        first_time DOUBLE PRECISION NOT NULL, last_time DOUBLE PRECISION NOT NULL, first_round BIGINT NOT NULL,
        last_round BIGINT NOT NULL, deadline BIGINT NOT NULL, arrived BIGINT NOT NULL, size BIGINT NOT NULL,
        entries BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    """CREATE INDEX segments_by_time ON segments (
        model_id, start, width, version, kind, id, first_time, last_time, first_round, last_round, deadline, arrived,
        size)""",
    f"""CREATE TABLE waiting (
        {_MODEL}, version TEXT NOT NULL, deadline BIGINT NOT NULL, row_count BIGINT NOT NULL,
        PRIMARY KEY (model_id, version, deadline))""",
    f"""CREATE TABLE join_rounds (
        {_MODEL}, round BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL, PRIMARY KEY (model_id))""",
]

_FORMAT_2 = [
    f"""CREATE TABLE imports (
        {_MODEL}, id TEXT NOT NULL, first_position BIGINT NOT NULL, end_position BIGINT NOT NULL,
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

# MIGRATIONS[n] takes a store of format n to n + 1, by statements and by functions. A released step never changes.
MIGRATIONS: list[Sequence[str | Callable[[Cursor], None]]] = [_FORMAT_1, [*_FORMAT_2, convert_to_imports]]
FORMAT = len(MIGRATIONS)
# The tables, in an order in which they can be filled.
TABLES = [sql.split()[2] for step in MIGRATIONS for sql in step if isinstance(sql, str) and "CREATE TABLE" in sql]


def refuse_if_newer(found: int, store_name: str) -> None:
    if found > FORMAT:
        raise StoreError(
            f"{store_name} has store format {found}, and this evalgauge reads up to {FORMAT}. Upgrade evalgauge; "
            "the store was not changed"
        )


def migrate(cursor: Cursor, found: int) -> None:
    """Brings a store from format `found` to the latest. An empty database has format 0."""
    if not found:
        cursor.execute("CREATE TABLE evalgauge_format (format BIGINT NOT NULL)")
        cursor.execute("INSERT INTO evalgauge_format VALUES (0)")
    for step in MIGRATIONS[found:]:
        for action in step:
            if isinstance(action, str):
                cursor.execute(action)
            else:
                action(cursor)
    cursor.execute("UPDATE evalgauge_format SET format = ?", FORMAT)
