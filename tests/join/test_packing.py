"""Tables come back from their stored form bit for bit, and removals cancel the rows that equal them."""

import numpy as np
import pytest

from evalgauge_service.monitor.join import bloom_filter
from evalgauge_service.monitor.segments import packing
from evalgauge_service.monitor.segments.removals import Removals
from evalgauge_service.monitor.segments.tables import concat, take


def table_of(rng, rows, width):
    return {
        "time": 60.0 * rng.integers(29_000_000, 29_001_000, rows),
        "constant": np.full(rows, rng.integers(9), np.int32),
        "flag": rng.random(rows) < 0.01,
        "delay": np.where(rng.random(rows) < 0.5, np.nan, -0.0).astype(np.float32),
        "content": rng.random((rows, width), np.float32).astype(np.float64).view(np.uint8),
    }


def as_bytes(table):
    return {name: (column.dtype, column.shape, column.tobytes()) for name, column in table.items()}


@pytest.mark.parametrize("rows", [1, 100, 5_001])
@pytest.mark.parametrize("width", [1, 40])
def test_a_table_is_stored_bit_for_bit(rows, width):
    table = table_of(np.random.default_rng(rows), rows, width)
    data = packing.encode({"rows": table})
    assert as_bytes(packing.decode([memoryview(data)])["rows"]) == as_bytes(table)
    assert rows < 1_000 or len(data) < rows * (8 + 5 * width) + 3_000


def test_a_covering_packing_fits_tables_of_different_widths():
    rng = np.random.default_rng(0)
    tables = [table_of(rng, rows, width) for rows, width in ((1, 3), (300, 1), (1, 2))]
    columns, whole = packing.covering(list(map(packing.packing_of, tables))), concat(tables)
    assert as_bytes(packing.unpack_rows(columns, packing.pack_rows(columns, whole))) == as_bytes(whole)


def test_each_removal_takes_back_one_equal_row_whatever_the_padding():
    rng = np.random.default_rng(1)
    distinct = table_of(rng, 5, 1)
    removals = Removals(take(distinct, np.array([0, 0, 1, 1, 1, 4])))
    padded = concat([take(distinct, np.array([0, 1, 2, 0, 0])), table_of(rng, 1, 3)])
    assert sorted(padded["time"][removals.cancel(padded)]) == sorted(distinct["time"][[0, 0, 1]])
    assert removals.cancel(distinct, among=np.arange(5) < 4).tolist() == [1]
    assert as_bytes(removals.unused()) == as_bytes(take(distinct, np.array([1, 4])))


def test_a_filter_passes_all_its_keys_and_few_others():
    keys, others = np.sort(np.random.default_rng(2).integers(2**64, size=(2, 50_000), dtype=np.uint64))
    writer, pages = bloom_filter.FilterWriter(size := bloom_filter.words_for(len(keys))), {}
    for some in np.array_split(keys, 7):
        pages |= writer.add(some)
    words = np.frombuffer(b"".join((pages | writer.finish()).values()), "<u8")

    def share_passing(sought):
        masks = bloom_filter.masks(sought)
        return np.mean(words[bloom_filter.word_numbers(sought, size)] & masks == masks)

    assert (len(words), share_passing(keys)) == (size, 1)
    assert share_passing(others) < 0.015
