"""Lists a model's parts: afresh for a query, and only where they changed for the gauges."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from ...store import Cursor, chunks, fingerprints
from ...store.chunks import Chunk


class Listing(NamedTuple):
    model_id: int
    column: str
    values: tuple[str, ...] | None  # None: all


class Lister:
    def starting_within(self, cursor: Cursor, listing: Listing, start: int, end: int) -> Iterable[Chunk]:
        """In order of start."""
        found = chunks.starting_within(cursor, listing.model_id, listing.column, start, end, listing.values)
        return sorted(found, key=lambda part: part.start)


class RememberingLister(Lister):
    def __init__(self) -> None:
        # By start, with their fingerprint.
        self._known: dict[tuple[Listing, int], tuple[Hashable, list[Chunk]]] = {}
        self._asked: set[tuple[Listing, int]] = set()

    def starting_within(self, cursor: Cursor, listing: Listing, start: int, end: int) -> Iterator[Chunk]:
        for first, fingerprint in fingerprints.by_start(cursor, listing.model_id, listing.column, start, end).items():
            key = listing, first
            if key not in self._known or self._known[key][0] != fingerprint:
                self._known[key] = fingerprint, list(super().starting_within(cursor, listing, first, first + 1))
            self._asked.add(key)
            yield from self._known[key][1]

    def forget(self) -> None:
        """Drops what was not asked for since the last time."""
        self._known, self._asked = {key: self._known[key] for key in self._asked}, set()
