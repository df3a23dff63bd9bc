"""The tables of the join's index: its runs, and their pages of entries and of Bloom filters."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from .database import Cursor, Superseded, verified, with_checksum

PageTable: TypeAlias = Literal["entry_pages", "filter_pages"]
PAGE_TABLES: tuple[PageTable, ...] = ("entry_pages", "filter_pages")
# Only a live run is read. A round is writing a staged one, and a merge a merging one. A retired one is being deleted.
State: TypeAlias = Literal["staged", "merging", "live", "retired"]


class IndexRun(NamedTuple):
    """A sorted run of the index: entries in order of key, on pages that are numbered by the key's top bits."""

    id: int
    list: str
    position: int  # a later run's entries replace an earlier one's
    page_bits: int
    filter_words: int
    row_count: int
    deadline: int
    packing: str
    state: State
    touched: int  # when its writer last wrote to it


def of_model(cursor: Cursor, model_id: int) -> list[IndexRun]:
    """Returns the runs in any state, earliest first."""
    sql = f"SELECT {', '.join(IndexRun._fields)} FROM runs WHERE model_id = ? ORDER BY position"
    return list(map(IndexRun._make, cursor.rows(sql, model_id)))


def save(cursor: Cursor, model_id: int, run: IndexRun, is_new: bool) -> None:
    """Adds a run, or updates one that is being written. That fails if it has been retired as abandoned."""
    if is_new:
        cursor.insert("runs", ("model_id", *IndexRun._fields), [(model_id, *run)])
        return
    sql = "UPDATE runs SET state = ?, touched = ?, row_count = ? WHERE model_id = ? AND id = ? AND state <> 'retired'"
    if not cursor.execute(sql, run.state, run.touched, run.row_count, model_id, run.id):
        raise Superseded


def retire(cursor: Cursor, model_id: int, runs: Sequence[IndexRun]) -> None:
    """Takes runs out of use, and fails if the state of one has changed. Their pages are left to `delete_some`."""
    sql = "UPDATE runs SET state = 'retired' WHERE model_id = ? AND id = ? AND state = ?"
    if not all(cursor.execute(sql, model_id, run.id, run.state) for run in runs):
        raise Superseded


def delete_some(cursor: Cursor, model_id: int, run_ids: Sequence[int], most_pages: int) -> bool:
    """Deletes some pages of retired runs, or the runs once they have none. Says whether more is left."""
    for table in PAGE_TABLES:
        some = f"SELECT run, page FROM {table} WHERE model_id = ? AND run = ANY(?) LIMIT ?"
        sql = f"DELETE FROM {table} WHERE model_id = ? AND (run, page) IN ({some})"
        if cursor.execute(sql, model_id, model_id, run_ids, most_pages) == most_pages:
            return True
    cursor.execute("DELETE FROM runs WHERE model_id = ? AND id = ANY(?)", model_id, run_ids)
    return False


def insert_pages(cursor: Cursor, table: PageTable, model_id: int, run: int, pages: Mapping[int, bytes]) -> None:
    rows = [(model_id, run, page, with_checksum(data)) for page, data in pages.items()]
    cursor.insert(table, ("model_id", "run", "page", "data"), rows)


def pages(cursor: Cursor, table: PageTable, model_id: int, run: int, numbers: Sequence[int]) -> bytes:
    """Returns the pages with these rising numbers, end to end. A page without entries does not exist."""
    sql = f"SELECT data FROM {table} WHERE model_id = ? AND run = ? AND page = ANY(?) ORDER BY page"
    return b"".join([verified(data) for (data,) in cursor.rows(sql, model_id, run, numbers)])
