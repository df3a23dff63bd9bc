"""Makes an import for each file that `evalgauge record` had sent.

Format 1 knew a file only by the ids of its batches, `file-HASH-OFFSET-EDITION`. HASH stood for the file's first row,
OFFSET counted the rows before the batch, and EDITION rose each time that a file with ids was corrected there.
"""

import json
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...store import Cursor
from ...store.database import with_checksum

_BATCH_ID = re.compile(r"file-([0-9a-f]{32})-([0-9]{1,15})-([0-9]{1,9})")


class _Batch(NamedTuple):
    start: int
    edition: int
    rows: int
    digest: bytes
    last_row: int


def convert_to_imports(cursor: Cursor) -> None:
    files = defaultdict(list)
    sql = "SELECT model_id, batch_id, digest, receipt, last_row FROM batches WHERE batch_id LIKE ?"
    for model_id, batch_id, digest, receipt, last_row in cursor.rows(sql, "file-%"):
        if found := _BATCH_ID.fullmatch(batch_id):
            accepted, skipped, _ = json.loads(receipt)
            files[model_id, found[1]].append(_Batch(int(found[2]), int(found[3]), accepted + skipped, digest, last_row))
    for (model_id, first_row), batches in files.items():
        _insert(cursor, model_id, first_row, list(_in_sequence(batches)))


def _in_sequence(batches: list[_Batch]) -> Iterator[_Batch]:
    """Yields the latest editions, end to end. Rows whose batch ids have expired become a batch with no digest."""
    end = 0
    for batch in sorted(batches, key=lambda batch: (batch.start, -batch.edition)):
        if batch.start > end:
            yield _Batch(end, 0, batch.start - end, b"", batch.last_row)
        if batch.start >= end:
            yield batch
            end = batch.start + batch.rows


def _insert(cursor: Cursor, model_id: int, first_row: str, batches: list[_Batch]) -> None:
    end, last_row = batches[-1].start + batches[-1].rows, max(batch.last_row for batch in batches)
    # Its columns and its order among the other imports are unknown, so any of them may have overwritten it.
    sql = "INSERT INTO imports VALUES (?, ?, 0, ?, ?, 1, 1, 1, 0, 1, 0, NULL, ?)"
    cursor.execute(sql, model_id, first_row, end, len(batches), last_row)
    for number, batch in enumerate(batches):
        fingerprints = b"" if number else struct.pack("<Qq", int(first_row[:16], 16), 0)
        sql = "INSERT INTO import_batches VALUES (?, ?, ?, ?, ?, 0, 0, NULL, ?, ?, ?)"
        blobs = batch.digest, with_checksum(b""), with_checksum(fingerprints)
        cursor.execute(sql, model_id, first_row, batch.start, number, batch.rows, *blobs)
