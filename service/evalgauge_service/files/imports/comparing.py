"""Sets a file's rows beside an import's, and tells which are the same."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evalgauge.v1.imports_pb2 import Import, ImportBatch

from ...api.local import service_batch
from ...api.messages.pieces import Pieces
from ...core.numeric.arrays import Array
from ...monitor.ingest.intake import digest_of
from .hashing import checksums, digest
from .server import ModelOnServer
from .spool import Spool

_ROWS_PER_CALL = 2**19
# A row is unchecked if the file has only some of the rows that its checksum covers.
SAME, UNCHECKED, DIFFERENT = 0, 1, 2


class Compared(NamedTuple):
    """The file's rows that lie beside one of the import's batches."""

    batch: ImportBatch
    start: int
    outcomes: Array  # for each row

    @property
    def stop(self) -> int:
        return self.start + len(self.outcomes)


class Match(NamedTuple):
    """Consecutive rows of the file that an import has too, at their numbers plus `offset`."""

    start: int
    stop: int
    offset: int


class Alignment:
    """An import, placed so that the file's row n is at its position n + `offset`."""

    def __init__(self, server: ModelOnServer, spool: Spool, found: Import, offset: int) -> None:
        self._server, self._spool = server, spool
        self.found, self.offset = found, offset
        self.start, self.stop = max(found.start - offset, 0), min(found.end - offset, spool.rows)
        """The file's rows that lie beside the import's."""

    def batches(self, start: int, stop: int) -> Sequence[ImportBatch]:
        """Those that lie beside any of these rows of the file."""
        return self._server.batches(self.found.id, start + self.offset, stop + self.offset)

    def compare(self, start: int, stop: int) -> Iterator[Compared]:
        """Every batch that holds any of these rows of the file."""
        start, stop = max(start, self.start), min(stop, self.stop)
        while start < stop:
            end = min(start + _ROWS_PER_CALL, stop)
            for batch in self.batches(start, end):
                if batch.start >= self.found.end:
                    return  # another run has added it since
                compared = self._compared(batch)
                end = max(end, compared.stop)
                yield compared
            start = end

    def matches(self, start: int, stop: int) -> list[Match]:
        """Among these rows of the file."""
        if not (compared := list(self.compare(start, stop))):
            return []
        first = max(start, compared[0].start)
        outcomes = np.concatenate([it.outcomes for it in compared])
        is_same = outcomes[first - compared[0].start : stop - compared[0].start] == SAME
        edges = first + np.diff(is_same, prepend=False, append=False).nonzero()[0]
        return [Match(low, high, self.offset) for low, high in edges.reshape(-1, 2).tolist()]

    def _compared(self, batch: ImportBatch) -> Compared:
        first = batch.start - self.offset
        start, stop = max(first, 0), min(first + batch.rows, self._spool.rows)
        is_whole = stop - start == batch.rows
        if not batch.checksums:
            is_same = is_whole and self._was_sent_as(batch, start, stop)
            return Compared(batch, start, np.full(stop - start, SAME if is_same else DIFFERENT, np.int8))
        hashes = self._spool.hashes(start, stop)
        if is_whole and digest(hashes) == batch.digest:
            return Compared(batch, start, np.full(stop - start, SAME, np.int8))

        step = batch.rows_per_checksum
        skipped = -(start - first) % step
        rest = max(len(hashes) - skipped, 0)
        checked = rest if stop == first + batch.rows else rest - rest % step
        ours = checksums(hashes[skipped : skipped + checked], step)
        differs = ours != np.frombuffer(batch.checksums, "<u2")[(start - first + skipped) // step :][: len(ours)]
        if is_whole and not differs.any():
            differs[0] = True  # a checksum is too short to show every change that the digest does
        outcomes = np.full(stop - start, UNCHECKED, np.int8)
        outcomes[skipped : skipped + checked] = np.where(differs, DIFFERENT, SAME).repeat(step)[:checked]
        return Compared(batch, start, outcomes)

    def _was_sent_as(self, batch: ImportBatch, start: int, stop: int) -> bool:
        """For a batch that was migrated from store format 1, which has at most the server's digest of its call."""
        if not batch.digest:
            return True
        pieces = Pieces()
        for rows in self._spool.ranges(start, stop):
            pieces.add(service_batch(self._spool.block(*rows).batch))
        return any(digest_of(pieces.joined(), self._spool.version, skip) == batch.digest for skip in (False, True))
