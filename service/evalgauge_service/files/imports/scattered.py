"""Tells whether a file has many of an import's rows in another order, from the sample of them that the server keeps."""

import numpy as np

from evalgauge.v1.imports_pb2 import Import

from ...core.numeric.arrays import Array
from ...monitor.ingest.imports import LONGEST_RANGE
from .fingerprints import sampled_share
from .server import ModelOnServer

# Two files have some rows in common by chance, so a copy has at least this share of the smaller one.
_LEAST_SHARE, _SHARE_BEYOND_CHANCE = 0.2, 0.5
_FEWEST_COARSE_HITS = 12


def shares_many_rows(
    server: ModelOnServer, found: Import, positions: Array, file_rows: int, repeat_share: float, is_precise: bool
) -> bool:
    """`positions` are those of the import's sampled rows that the file has. `repeat_share` is within the file."""
    import_rows = found.end - found.start
    smaller, larger = sorted((file_rows, import_rows))
    if len(positions) < (_fewest_precise_hits(smaller) if is_precise else _FEWEST_COARSE_HITS):
        return False
    # Rows meet their like in another file twice as often as they repeat an earlier row in their own.
    by_chance = 2 * repeat_share * larger / file_rows
    share = min(_LEAST_SHARE + 2 * by_chance, _SHARE_BEYOND_CHANCE) if is_precise else _SHARE_BEYOND_CHANCE
    # The first is an upper bound that takes no call.
    return (
        len(positions) / sampled_share(import_rows) >= share * smaller
        and _rows_represented(server, found, positions) >= share * smaller
    )


def _fewest_precise_hits(rows: int) -> float:
    """Eight are proof. A small file has fewer to give."""
    return float(np.interp(rows, [4, 8, 20, 40], [2, 4, 4, 8]))


def _rows_represented(server: ModelOnServer, found: Import, positions: Array) -> float:
    """A row of a large batch stands for more rows than one of a small batch."""
    rows = 0.0
    for start in np.unique(positions // LONGEST_RANGE) * LONGEST_RANGE:
        own = np.sort(positions[(positions >= start) & (positions < start + LONGEST_RANGE)])
        for batch in server.batches(found.id, int(own[0]), int(own[-1]) + 1):
            first, last = own.searchsorted([batch.start, batch.start + batch.rows])
            rows += (last - first) / sampled_share(batch.rows)
    return rows
