"""The store keeps all durable state, with SQL that SQLite and PostgreSQL both run. Summaries and rows are bytes to it.

`database.py` says what the store needs of a database, and `schema.py` has the tables, as steps from those in
`format_1.py`. Each of these files reads and writes one group of tables. Its functions take a cursor, so the caller
decides what shares a transaction:

    models.py      models, versions, references and lists of names
    progress.py    each model's sequence number, and the number of its join's last round
    batches.py     the batch ids that have been seen
    segments.py    stored rows
    chunks.py      stored summaries of rows that are gone
    rollups.py     stored summaries that save reading many segments and chunks
    inbox.py       batches that wait for the join
    blobs.py       the bytes of the last four
    index_runs.py  the join's index by id
    waiting.py     the counts of predictions and labels that have no partner
    imports.py     which rows of which files were recorded

`sqlite.py`, with `sqlite_files.py`, `sqlite_space.py` and `group_commit.py`, is the embedded database. `postgres.py`,
with `postgres_pool.py` and `postgres_locks.py`, is the shared one. Both use `locks.py`. `backup.py` and `transfer.py`
copy a store.
"""

from .database import Cursor, Database, ModelGone, StoreError, StoreUnavailable, Superseded

__all__ = ["Cursor", "Database", "ModelGone", "StoreError", "StoreUnavailable", "Superseded"]
