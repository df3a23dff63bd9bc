"""Durable state, as SQL that SQLite and PostgreSQL both run. It sees summaries and rows only as bytes.

Each module holds one group of tables, as functions of a cursor; callers decide what shares a transaction.
"""

from .database import Cursor, Database, ModelGone, StoreError, StoreUnavailable, Superseded

__all__ = ["Cursor", "Database", "ModelGone", "StoreError", "StoreUnavailable", "Superseded"]
