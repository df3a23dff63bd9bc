"""Columns with more distinct texts than the server goes through in one block."""

import numpy as np
import pytest

from evalgauge.v1 import batch_pb2
from evalgauge_service.api.messages.batches import decode_batch
from evalgauge_service.core.columns.checker import ColumnChecker

TEXTS = [f"value {number}" for number in range(20_000)]
ENCODINGS = {
    "strings": lambda texts: {"strings": [text or "" for text in texts]},
    "dictionary": lambda texts: {
        "dictionary": [text for text in texts if text is not None],
        "integers": [-1 if text is None else at for at, text in enumerate(texts)],
    },
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("last", [[], [None], ["", None], ["(missing)", None], [TEXTS[0]]])
def test_each_row_keeps_its_slice_and_each_slice_has_one_name(encoding, last):
    batch = decode_batch(batch_pb2.Batch(slices={"shop": ENCODINGS[encoding](TEXTS + last)}))
    names, codes = ColumnChecker(batch, skip=False).slices()["shop"]
    assert [names[code] for code in codes] == [text or "(missing)" for text in TEXTS + last]
    assert codes.min() == 0
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("unfit", ["a\0b", "x" * 257])
def test_an_unfit_name_is_found_in_the_last_block(unfit):
    checker = ColumnChecker(decode_batch(batch_pb2.Batch(slices={"shop": {"strings": [*TEXTS, unfit]}})), skip=True)
    checker.slices()
    assert np.flatnonzero(checker.bad).tolist() == [len(TEXTS)]


def test_ids_arrive_in_order(client, fake):
    client.record("m", ids=TEXTS, labels=np.zeros(len(TEXTS)))
    ids = decode_batch(fake.requests[0].batch).columns["ids"]
    assert [ids.dictionary[code] for code in ids.values] == TEXTS


def test_repeated_entries_of_a_dictionary_are_one_group():
    groups = {"dictionary": [*TEXTS, TEXTS[0]], "integers": [0, 1, len(TEXTS), -1]}
    checker = ColumnChecker(decode_batch(batch_pb2.Batch(groups=groups)), skip=True)
    first, second, repeated, _ = checker.keys("groups")
    assert first == repeated != second
    assert checker.bad.tolist() == [False, False, False, True]
