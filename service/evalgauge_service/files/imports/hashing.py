"""Hashes of rows, and of ranges of them.

Servers keep these for as long as they keep the rows. With any change here, no recorded file would be recognised.
"""

import numpy as np
import xxhash

from ...core.columns.batch import Batch, as_text
from ...core.numeric.arrays import Array
from ...monitor.ingest.intake import Intake

LEFT_OUT = np.uint64(0)
"""The hash of a row that is not recorded."""
ODD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it spreads each bit over the higher ones, and loses none."""
_HALF = np.uint64(32)
_CHECKSUM_SHIFT = np.uint64(48)


def hash_of(*values: object) -> int:
    return xxhash.xxh3_64_intdigest(repr(values).encode())


@np.errstate(over="ignore")
def row_hashes(intake: Intake, batch: Batch, seed: int) -> Array:
    """Of the checked values, so that the file's format and its spelling of them do not matter."""
    rows = intake.checked.rows
    # Saving a file again often changes a float's last digits. With ids, the least change may be a correction.
    width = 4 if intake.ids is None else 8
    numbers = {name: getattr(rows, name) for name in ("predictions", "scores", "confidences", "weights")}
    numbers["labels"] = rows.labels if intake.has_labels else None
    # Adding 0 turns -0.0 into 0.0.
    columns = {
        name: (values.astype(f"f{width}") + 0).view(f"u{width}")
        for name, values in numbers.items()
        if values is not None
    }
    if rows.times is not None:
        columns["times"] = np.rint(rows.times * 1000).view(np.uint64)
    if intake.ids is not None:
        columns["ids"] = intake.ids[:, 0]
    texts = {f"slice {number}": named for number, named in enumerate(rows.slices.values())}
    if "groups" in batch.columns:
        texts["groups"] = as_text(batch.columns["groups"])  # type: ignore[assignment]
    for name, (names, codes) in texts.items():
        columns[name] = np.array([*map(xxhash.xxh3_64_intdigest, map(str.encode, names)), 0], np.uint64).take(codes)

    hashes = np.full(rows.count, hash_of(seed, *columns), np.uint64)
    for values in columns.values():
        for column in values.reshape(rows.count, -1).T:
            hashes ^= column
            mix(hashes)
    return mix(hashes)


def mix(hashes: Array) -> Array:
    """In place."""
    hashes *= ODD
    hashes ^= hashes >> _HALF
    return hashes


def digest(hashes: Array) -> bytes:
    return xxhash.xxh3_64_digest(hashes.astype("<u8", copy=False).data)


def checksums(hashes: Array, rows_per_checksum: int) -> Array:
    """16 bits for each so many rows, and for the rest."""
    groups = np.pad(hashes, (0, -len(hashes) % rows_per_checksum)).reshape(-1, rows_per_checksum)
    sums: Array = groups @ np.full(rows_per_checksum, ODD).cumprod()
    return (sums >> _CHECKSUM_SHIFT).astype("<u2")
