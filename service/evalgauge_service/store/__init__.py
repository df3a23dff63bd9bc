"""The store keeps all durable state, with SQL that SQLite and PostgreSQL both run. Summaries and rows are bytes to it.

`database.py` says what the store needs of a database, and `schema.py` has the tables. Each of these files reads and
writes one group of tables. Its functions take a cursor, so the caller decides what shares a transaction:

    models.py       models, versions, references and lists of names
    batches.py      the batch ids that have been seen
    chunks.py       chunks and roll-ups
    join_tables.py  the join's inbox, index and segments
    imports.py      which rows of which files were recorded

`sqlite.py`, with `sqlite_files.py`, `sqlite_space.py` and `group_commit.py`, is the embedded database. `postgres.py`,
with `postgres_pool.py` and `postgres_locks.py`, is the shared one. Both use `locks.py`.
`backup.py` and `transfer.py` copy a store, and `format_1_imports.py` is one step of a migration.

Stored names never change, so two tables differ from the code's words: `parts` has the chunks, and `runs` has the
index runs.
"""

from .database import Cursor, Database, ModelGone, StoreError, StoreUnavailable, Superseded

__all__ = ["Cursor", "Database", "ModelGone", "StoreError", "StoreUnavailable", "Superseded"]
