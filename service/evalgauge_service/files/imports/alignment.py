"""Finds the imports that may share rows with a file, lines the file up with them, and compares their rows.

A file has *rows* and an import has *positions*. An alignment's `offset` turns the one into the other.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from evalgauge.v1.imports_pb2 import Import, ImportBatch

from ...api.messages.pieces import Pieces
from ...core.numeric.arrays import Array, rows_by_code
from ...monitor.ingest.intake import digest_of
from .calls import ModelOnServer
from .fingerprints import Kind, SpooledFile
from .hashing import checksums, digest
from .spool import Spool

_FINGERPRINTS_PER_CALL = 2**18
_ROWS_PER_CALL = 2**19
_HEAD_CHECKSUMS = 256
_HIT = np.dtype([("row", np.int64), ("offset", np.int64), ("kind", np.int8)])

# The outcomes of comparing a row. It is unverified if the file has only some of the rows that its checksum covers.
SAME, UNVERIFIED, DIFFERENT = 0, 1, 2


@dataclass
class CandidateImport:
    """An import that has some of the file's fingerprints."""

    known: Import
    keys: dict[int, int] = field(default_factory=dict)
    """The file's keys that the import has, each with its offset."""
    hits: Array = field(default_factory=lambda: np.empty(0, _HIT))
    """The file's windows and single rows that the import has."""

    @property
    def row_hits(self) -> Array:
        hits: Array = self.hits[self.hits["kind"] == Kind.ROW]
        return hits

    def offsets(self, keys: Iterable[int]) -> dict[int, Array]:
        """The offsets that the hits and these keys suggest, each with its *anchors*: the rows that suggest it."""
        offsets, codes, counts = np.unique(self.hits["offset"], return_inverse=True, return_counts=True)
        # One row alone is often in both by chance.
        is_telling = (counts[codes] > 1) | (self.hits["kind"] == Kind.WINDOW)
        rows, codes = self.hits["row"][is_telling], codes[is_telling]
        by_key = {self.keys[key]: np.zeros(1, np.int64) for key in keys if key in self.keys}
        return by_key | {int(offsets[code]): np.sort(rows[index]) for code, index in rows_by_code(codes)}


def find_candidates(server: ModelOnServer, file: SpooledFile) -> list[CandidateImport]:
    """Looks the file's fingerprints up. The imports that have any of its keys come first, newest first."""
    candidates: dict[str, CandidateImport] = {}
    for sought in _in_calls(file.fingerprints_to_look_up()):
        if not (matches := server.find_imports(sought["value"])):
            continue
        order = sought["value"].argsort()
        sorted_values = sought["value"][order]
        for match in matches:
            candidate = candidates.setdefault(match.found.id, CandidateImport(match.found))
            shared = sought[order[sorted_values.searchsorted(np.array(match.fingerprints.values, np.uint64))]]
            hits = np.empty(len(shared), _HIT)
            hits["row"], hits["kind"] = shared["row"], shared["kind"]
            hits["offset"] = np.array(match.fingerprints.positions) - shared["row"]
            is_key = shared["kind"] == Kind.FILE
            candidate.keys |= zip(shared["value"][is_key].tolist(), hits["offset"][is_key].tolist(), strict=True)
            candidate.hits = np.concatenate([candidate.hits, hits[~is_key]])
    return list(candidates.values())


def _in_calls(samples: Iterable[Array]) -> Iterator[Array]:
    """Joins the blocks' fingerprints into arrays that are large enough for a call each."""
    waiting, size = [], 0
    for sample in samples:
        waiting.append(sample)
        size += len(sample)
        if size >= _FINGERPRINTS_PER_CALL:
            yield np.concatenate(waiting)
            waiting, size = [], 0
    if size:
        yield np.concatenate(waiting)


class ComparedBatch(NamedTuple):
    """One of an import's batches, with the outcome of each of the file's rows that lie beside it."""

    batch: ImportBatch
    start: int
    outcomes: Array

    @property
    def stop(self) -> int:
        return self.start + len(self.outcomes)

    @property
    def differs(self) -> bool:
        return DIFFERENT in self.outcomes


class Match(NamedTuple):
    """Consecutive rows of the file that an import has too."""

    start: int
    stop: int
    offset: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


class Alignment:
    """The file laid beside an import, so that the file's row n is at the import's position n + `offset`."""

    def __init__(self, server: ModelOnServer, spool: Spool, known: Import, offset: int) -> None:
        self._server, self._spool = server, spool
        self.known, self.offset = known, offset
        self.start, self.stop = max(known.start - offset, 0), min(known.end - offset, spool.rows)
        """The file's rows that lie beside the import's."""

    @property
    def rows(self) -> int:
        return self.stop - self.start

    def compare(self, start: int, stop: int) -> Iterator[ComparedBatch]:
        """Compares every batch that lies beside any of these rows."""
        start, stop = max(start, self.start), min(stop, self.stop)
        while start < stop:
            end = min(start + _ROWS_PER_CALL, stop)
            for batch in self._batches(start, end):
                if batch.start >= self.known.end:
                    return  # Another run has added it since the import was found.
                compared = self._compare_batch(batch)
                end = max(end, compared.stop)
                yield compared
            start = end

    def matches(self, start: int, stop: int) -> list[Match]:
        """The ranges, among these rows, that are the same in the import."""
        if not (compared := list(self.compare(start, stop))):
            return []
        first = max(start, compared[0].start)
        outcomes = np.concatenate([each.outcomes for each in compared])
        is_same = outcomes[first - compared[0].start : stop - compared[0].start] == SAME
        edges = first + np.flatnonzero(np.diff(is_same, prepend=False, append=False))
        return [Match(low, high, self.offset) for low, high in edges.reshape(-1, 2).tolist()]

    def diff_head(self) -> tuple[int, list[Match]]:
        """Compares the first rows as `diff` would. Returns how many were compared, and the matches at any offset."""
        batches = self._batches(0, _HEAD_CHECKSUMS)
        rows_per_checksum = {batch.rows_per_checksum for batch in batches}
        if rows_per_checksum != {1}:
            # A checksum of several rows can show that they are where they were, but not that they have moved.
            rows = min(_HEAD_CHECKSUMS * max(rows_per_checksum, default=0), self.stop)
            return rows, self.matches(0, rows)
        stored = np.frombuffer(b"".join(batch.checksums for batch in batches), "<u2")
        theirs = stored[self.offset - batches[0].start :][:_HEAD_CHECKSUMS].tolist()
        ours = checksums(self._spool.hashes(0, min(_HEAD_CHECKSUMS, self._spool.rows)), 1).tolist()
        common = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        matches = [Match(row, row + size, self.offset + their_row - row) for row, their_row, size in common if size]
        return min(len(ours), len(theirs)), matches

    def _batches(self, start: int, stop: int) -> Sequence[ImportBatch]:
        return self._server.batches(self.known.id, start + self.offset, stop + self.offset)

    def _compare_batch(self, batch: ImportBatch) -> ComparedBatch:
        batch_start = batch.start - self.offset
        batch_stop = batch_start + batch.rows
        start, stop = max(batch_start, 0), min(batch_stop, self._spool.rows)
        is_whole = stop - start == batch.rows
        if not batch.checksums:
            is_same = is_whole and self._equals_format_1_batch(batch, start, stop)
            return ComparedBatch(batch, start, np.full(stop - start, SAME if is_same else DIFFERENT, np.int8))
        hashes = self._spool.hashes(start, stop)
        if is_whole and digest(hashes) == batch.digest:
            return ComparedBatch(batch, start, np.full(stop - start, SAME, np.int8))

        # Only the checksums whose rows are all in the file can be compared. The batch's last may cover fewer rows.
        step = batch.rows_per_checksum
        skipped = (batch_start - start) % step
        covered = max(len(hashes) - skipped, 0)
        if stop < batch_stop:
            covered -= covered % step
        ours = checksums(hashes[skipped : skipped + covered], step)
        first_checksum = (start + skipped - batch_start) // step
        differs = ours != np.frombuffer(batch.checksums, "<u2")[first_checksum : first_checksum + len(ours)]
        if is_whole and not differs.any():
            differs[0] = True  # A checksum is too short to show every change that the digest does.
        outcomes = np.full(stop - start, UNVERIFIED, np.int8)
        outcomes[skipped : skipped + covered] = np.where(differs, DIFFERENT, SAME).repeat(step)[:covered]
        return ComparedBatch(batch, start, outcomes)

    def _equals_format_1_batch(self, batch: ImportBatch, start: int, stop: int) -> bool:
        """A batch that was migrated from store format 1 has no checksums, and at most the digest of its call."""
        if not batch.digest:
            return True
        pieces = Pieces()
        for rows in self._spool.ranges(start, stop):
            pieces.add(self._spool.block(*rows).batch)
        return any(digest_of(pieces.joined(), self._spool.version, skip) == batch.digest for skip in (False, True))
