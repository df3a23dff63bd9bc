"""Finds the imports that have any of a file's fingerprints."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from evalgauge.v1.imports_pb2 import Import

from ...core.numeric.arrays import Array, rows_by_code
from .fingerprints import Fingerprints, Kind
from .server import ModelOnServer

_SOUGHT_AT_ONCE = 2**18
# An `offset` turns a row's number in the file into its position in the import.
_HIT = np.dtype([("row", np.int64), ("offset", np.int64), ("kind", np.int8)])


@dataclass
class Candidate:
    """An import that may share rows with the file."""

    found: Import
    keys: dict[int, int] = field(default_factory=dict)
    """The offset at which it has each of the file's keys."""
    hits: Array = field(default_factory=lambda: np.empty(0, _HIT))
    """The file's windows and rows that it has."""

    def alignments(self, keys: Iterable[int]) -> dict[int, Array]:
        """The offsets at which its rows may be the file's, each with the file's rows that suggest it."""
        offsets, codes, counts = np.unique(self.hits["offset"], return_inverse=True, return_counts=True)
        # One row alone is often in both by chance.
        is_telling = (counts[codes] > 1) | (self.hits["kind"] == Kind.WINDOW)
        rows, codes = self.hits["row"][is_telling], codes[is_telling]
        by_key = {self.keys[key]: np.zeros(1, np.int64) for key in keys if key in self.keys}
        return by_key | {int(offsets[code]): np.sort(rows[own]) for code, own in rows_by_code(codes)}


def find_candidates(server: ModelOnServer, fingerprints: Fingerprints) -> list[Candidate]:
    """Those that have any key come first, newest first."""
    candidates: dict[str, Candidate] = {}
    for sought in _gathered(fingerprints.to_look_up()):
        matches = server.find_imports(sought["value"])
        order = sought["value"].argsort() if matches else np.empty(0, int)
        values = sought["value"][order]
        for match in matches:
            candidate = candidates.setdefault(match.found.id, Candidate(match.found))
            own = sought[order[values.searchsorted(np.array(match.fingerprints.values, np.uint64))]]
            hits = np.empty(len(own), _HIT)
            hits["row"], hits["kind"] = own["row"], own["kind"]
            hits["offset"] = np.array(match.fingerprints.positions) - own["row"]
            is_key = own["kind"] == Kind.KEY
            candidate.keys |= zip(own["value"][is_key].tolist(), hits["offset"][is_key].tolist(), strict=True)
            candidate.hits = np.concatenate([candidate.hits, hits[~is_key]])
    return list(candidates.values())


def _gathered(samples: Iterable[Array]) -> Iterator[Array]:
    waiting, size = [], 0
    for sample in samples:
        waiting.append(sample)
        size += len(sample)
        if size >= _SOUGHT_AT_ONCE:
            yield np.concatenate(waiting)
            waiting, size = [], 0
    if size:
        yield np.concatenate(waiting)
