"""The index finds entries by id. It is a log-structured merge tree: sorted runs, written once and merged in tiers.

Keys are hashes, so a key's top bits say which page of an index run has it, and no directory has to stay in memory. A
run's Bloom filter rules out most keys, so a look-up reads about one page however many ids are held.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core import cancellation
from ...core.numeric.arrays import Array, run_starts
from ...store import Cursor, index_runs
from ...store.index_runs import IndexRun
from ..memory_cache import MemoryCache
from ..segments import packing
from ..segments.tables import Table, concat, table_bytes, take
from . import bloom_filter
from .bloom_filter import WORDS_PER_PAGE

_PAGES_AT_ONCE = 64
# This holds the filters of 40 million entries. The others are read a page at a time.
_CACHED_FILTER_BYTES = 64 * 2**20


class Index:
    def __init__(self) -> None:
        self.filters = MemoryCache[Array](_CACHED_FILTER_BYTES)  # by run

    def find(
        self, cursor: Cursor, model_id: int, lists: Sequence[str], keys: Array, now: float, most_bytes: float
    ) -> list[Table] | None:
        """Returns each list's unexpired entries with these keys, earliest run first, or None past `most_bytes`.

        The keys must be distinct and in rising order.
        """
        found: dict[str, list[Table]] = {name: [] for name in lists}
        masks = bloom_filter.masks(keys)
        for run in index_runs.of_model(cursor, model_id):
            if run.state == "live" and run.list in found and run.deadline > now:
                passing = keys[self._filter_words(cursor, model_id, run, keys) & masks == masks]
                for table in _entries_with(cursor, model_id, run, passing):
                    if (most_bytes := most_bytes - table_bytes(table)) < 0:
                        return None
                    found[run.list].append(table)
        tables = map(concat, found.values())
        return [table and take(table, table["deadline"] > now) for table in tables]

    def _filter_words(self, cursor: Cursor, model_id: int, run: IndexRun, keys: Array) -> Array:
        """Returns each key's word of the run's filter."""

        def read(pages: list[int]) -> Array:
            return np.frombuffer(index_runs.pages(cursor, "filter_pages", model_id, run.id, pages), "<u8")

        numbers, words = bloom_filter.word_numbers(keys, run.filter_words), self.filters.get(run.id)
        if words is None and self.filters.has_room(8 * run.filter_words):
            words = read(list(range(-(-run.filter_words // WORDS_PER_PAGE))))
            self.filters.put(run.id, words, words.nbytes)
        if words is not None:
            return words.take(numbers)
        pieces = []
        for pages, on_pages in _by_pages(numbers // WORDS_PER_PAGE):
            page, within = np.divmod(numbers[on_pages], WORDS_PER_PAGE)
            pieces.append(read(pages.tolist()).take(pages.searchsorted(page) * WORDS_PER_PAGE + within))
        return np.concatenate(pieces)


def page_numbers(keys: Array, bits: int) -> Array:
    return (keys >> np.uint64(64 - bits)).view(np.int64) if bits else np.zeros(len(keys), np.int64)


def read_pages(cursor: Cursor, model_id: int, run: IndexRun, numbers: Sequence[int]) -> Array:
    """Returns a matrix with the packed bytes of each entry on these pages. The first bytes are the key's."""
    width = packing.packed_width(packing.from_json(run.packing))
    return np.frombuffer(index_runs.pages(cursor, "entry_pages", model_id, run.id, numbers), np.uint8).reshape(
        -1, width
    )


def to_stored(entries: Table) -> Table:
    """Puts the key first. `latest` mostly equals `time`, so their exclusive or is stored, which is then 0."""
    return (
        {"key": entries["key"]}
        | entries
        | {"latest": entries["latest"].view(np.uint64) ^ entries["time"].view(np.uint64)}
    )


def from_stored(stored: Table) -> Table:
    return stored | {"latest": (stored["latest"] ^ stored["time"].view(np.uint64)).view(np.float64)}


def _entries_with(cursor: Cursor, model_id: int, run: IndexRun, keys: Array) -> Iterator[Table]:
    columns = packing.from_json(run.packing)
    for pages, on_pages in _by_pages(page_numbers(keys, run.page_bits)):
        matrix = read_pages(cursor, model_id, run, pages.tolist())
        if len(matrix) and len(found := _matches(packing.unpack_rows(columns[:1], matrix)["key"], keys[on_pages])):
            yield from_stored(packing.unpack_rows(columns, matrix.take(found, axis=0)))


def _by_pages(pages: Array) -> Iterator[tuple[Array, slice]]:
    """Takes each key's page, in rising order. Yields a few of the distinct pages at a time, with their keys' places."""
    starts = np.append(run_starts(pages), len(pages))
    for first in range(0, len(starts) - 1, _PAGES_AT_ONCE):
        cancellation.check()
        some = starts[first : first + _PAGES_AT_ONCE + 1]
        yield pages.take(some[:-1]), slice(some[0], some[-1])


def _matches(stored_keys: Array, wanted: Array) -> Array:
    """Returns the positions in `stored_keys` of the wanted keys. Both are sorted, and `stored_keys` may repeat."""
    firsts = stored_keys.searchsorted(wanted)
    present = stored_keys.take(firsts, mode="clip") == wanted
    firsts = firsts[present]
    counts = stored_keys.searchsorted(wanted[present], "right") - firsts
    positions: Array = np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    return positions
