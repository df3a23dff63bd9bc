"""A blocked Bloom filter for the keys of an index run. About one absent key in a hundred passes it.

Keys are hashes already. A key's top bits choose one 64-bit word, and its low bits choose five bits in that word. So
keys in order fill the words in order, and a look-up reads one word.
"""

import numpy as np

from ...core.numeric.arrays import Array, run_starts

WORDS_PER_PAGE = 512
_KEYS_PER_WORD, _BITS_PER_KEY = 5, 5


def words_for(keys: int) -> int:
    return keys // _KEYS_PER_WORD + 1


def word_numbers(keys: Array, words: int) -> Array:
    numbers: Array = (keys >> np.uint64(32)) * np.uint64(words) >> np.uint64(32)
    return numbers.view(np.int64)


def masks(keys: Array) -> Array:
    """Returns the bits that each key has in its word."""
    mask = np.zeros(len(keys), np.uint64)
    for shift in range(0, 6 * _BITS_PER_KEY, 6):
        mask |= np.uint64(1) << ((keys >> np.uint64(shift)) & np.uint64(63))
    return mask


class FilterWriter:
    """Makes the pages of a filter from keys that come in rising order, and holds only the page that is being filled."""

    def __init__(self, words: int) -> None:
        self._words = words
        self._page, self._open = 0, np.zeros(0, "<u8")

    def add(self, keys: Array) -> dict[int, bytes]:
        """Returns the pages that are now complete."""
        numbers = word_numbers(keys, self._words) - self._page * WORDS_PER_PAGE
        self._extend(int(numbers[-1]) + 1)
        starts = run_starts(numbers)
        self._open[numbers.take(starts)] |= np.bitwise_or.reduceat(masks(keys), starts)
        return self._close(int(numbers[-1]) // WORDS_PER_PAGE)

    def finish(self) -> dict[int, bytes]:
        self._extend(self._words - self._page * WORDS_PER_PAGE)
        return self._close(-(-len(self._open) // WORDS_PER_PAGE))

    def _extend(self, words: int) -> None:
        self._open = np.concatenate([self._open, np.zeros(words - len(self._open), "<u8")])

    def _close(self, pages: int) -> dict[int, bytes]:
        closed = {
            self._page + page: self._open[page * WORDS_PER_PAGE :][:WORDS_PER_PAGE].tobytes() for page in range(pages)
        }
        self._page, self._open = self._page + pages, self._open[pages * WORDS_PER_PAGE :]
        return closed
