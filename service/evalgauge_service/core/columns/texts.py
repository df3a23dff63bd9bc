"""Goes through long lists of text at the speed of C, without keeping other threads waiting."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count

import numpy as np

from ..numeric.arrays import Array

# About a millisecond of work.
_BLOCK = 8_192


def blocks_of(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(texts), _BLOCK):
        yield texts[start : start + _BLOCK]


def in_blocks(texts: Sequence[str]) -> Iterable[str]:
    """Iterates over the texts, and lets other threads run between blocks of them.

    One call such as `set(texts)` holds the GIL to its end, unless it runs some Python, such as a generator.
    """
    return texts[:] if len(texts) <= _BLOCK else chain.from_iterable(blocks_of(texts))


def dictionary_encoded(texts: Sequence[str]) -> tuple[list[str], Array]:
    """Returns each distinct text once, in order of appearance, and each text's index into those."""
    index_of: defaultdict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(index_of.__getitem__, in_blocks(texts)), np.int32, len(texts))
    return list(index_of), codes
