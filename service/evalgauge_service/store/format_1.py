"""The tables of store format 1, as they were released. A new store starts from them too, so there is one path."""

MODEL = "model_id BIGINT NOT NULL REFERENCES models (id) ON DELETE CASCADE"
_SERIES = "slice_column TEXT NOT NULL, slice_value TEXT NOT NULL, version TEXT NOT NULL, kind TEXT NOT NULL"
_BUCKET = "start BIGINT NOT NULL, width BIGINT NOT NULL"

CREATE = [
    """CREATE TABLE models (
        id BIGINT PRIMARY KEY, name TEXT NOT NULL UNIQUE, revision BIGINT NOT NULL, settings TEXT NOT NULL)""",
    f"""CREATE TABLE versions (
        {MODEL}, name TEXT NOT NULL, task TEXT, last_batch DOUBLE PRECISION, last_row DOUBLE PRECISION,
        PRIMARY KEY (model_id, name))""",
    f"""CREATE TABLE names (
        {MODEL}, list TEXT NOT NULL, code BIGINT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (model_id, list, code))""",
    f"""CREATE TABLE reference_summaries (
        {MODEL}, version TEXT NOT NULL, id BIGINT NOT NULL, summary BYTEA NOT NULL,
        PRIMARY KEY (model_id, version))""",
    f"""CREATE TABLE batches (
        {MODEL}, batch_id TEXT NOT NULL, digest BYTEA NOT NULL, receipt TEXT NOT NULL, expires BIGINT,
        last_row BIGINT NOT NULL, PRIMARY KEY (model_id, batch_id))""",
    "CREATE INDEX batches_by_expiry ON batches (model_id, expires)",
    f"""CREATE TABLE parts (
        {MODEL}, id BIGINT NOT NULL, {_SERIES}, {_BUCKET}, row_count BIGINT NOT NULL, arrived BIGINT NOT NULL,
        segment BIGINT NOT NULL, is_raw BIGINT NOT NULL, size BIGINT NOT NULL, summary BYTEA NOT NULL,
        PRIMARY KEY (model_id, id))""",
    # It holds every column but the summary, so that listing chunks never reads the table.
    """CREATE INDEX parts_by_time ON parts (
        model_id, slice_column, start, width, slice_value, version, kind, id, row_count, arrived, segment, is_raw,
        size)""",
    "CREATE INDEX parts_by_segment ON parts (model_id, segment) WHERE segment <> 0",
    f"""CREATE TABLE rollups (
        {MODEL}, id BIGINT NOT NULL, {_SERIES}, {_BUCKET}, size BIGINT NOT NULL, members BYTEA NOT NULL,
        summary BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    "CREATE INDEX rollups_by_time ON rollups (model_id, slice_column, start)",
    f"""CREATE TABLE inbox (
        {MODEL}, id BIGINT NOT NULL, size BIGINT NOT NULL, entries BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    f"""CREATE TABLE runs (
        {MODEL}, id BIGINT NOT NULL, list TEXT NOT NULL, position BIGINT NOT NULL, bits BIGINT NOT NULL,
        row_count BIGINT NOT NULL, deadline BIGINT NOT NULL, columns TEXT NOT NULL, PRIMARY KEY (model_id, id))""",
    *(
        f"""CREATE TABLE {table} (
        {MODEL}, run BIGINT NOT NULL, page BIGINT NOT NULL, data BYTEA NOT NULL, PRIMARY KEY (model_id, run, page))"""
        for table in ("key_pages", "entry_pages")
    ),
    f"""CREATE TABLE segments (
        {MODEL}, id BIGINT NOT NULL, version TEXT NOT NULL, kind TEXT NOT NULL, {_BUCKET},
        first_time DOUBLE PRECISION NOT NULL, last_time DOUBLE PRECISION NOT NULL, first_round BIGINT NOT NULL,
        last_round BIGINT NOT NULL, deadline BIGINT NOT NULL, arrived BIGINT NOT NULL, size BIGINT NOT NULL,
        entries BYTEA NOT NULL, PRIMARY KEY (model_id, id))""",
    """CREATE INDEX segments_by_time ON segments (
        model_id, start, width, version, kind, id, first_time, last_time, first_round, last_round, deadline, arrived,
        size)""",
    f"""CREATE TABLE waiting (
        {MODEL}, version TEXT NOT NULL, deadline BIGINT NOT NULL, row_count BIGINT NOT NULL,
        PRIMARY KEY (model_id, version, deadline))""",
    f"""CREATE TABLE join_rounds (
        {MODEL}, round BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL, PRIMARY KEY (model_id))""",
]

# These hold rows in a form that only `monitor/migration` reads. It empties them model by model, and then drops them.
REPLACED = ("parts", "rollups", "inbox", "runs", "key_pages", "entry_pages", "segments", "join_rounds")
