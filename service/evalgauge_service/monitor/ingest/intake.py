"""Checks a batch for a registered model. The batch may have labels, the model's outputs, or both."""

from typing import NamedTuple

import numpy as np
import xxhash

from evalgauge.columns import OUTPUT_COLUMNS, accepted_columns

from ...core import limits
from ...core.columns.batch import Batch, Column, as_text, whole_numbers
from ...core.columns.checker import ColumnChecker
from ...core.columns.texts import blocks_of, in_blocks
from ...core.errors import InvalidInput, quote
from ...core.numeric.arrays import Array
from ...core.tasks.checking import Checked, read_rows, refuse_other_columns
from ..models.model import DEFAULT_VERSION, NO_VERSION, Model

_LONGEST_LEAD = 600  # seconds that a row's time may lie in the future


class Intake(NamedTuple):
    """A batch that has been checked."""

    version: str  # NO_VERSION for labels alone
    checked: Checked
    has_labels: bool
    has_outputs: bool
    uses_join: bool  # true if it has ids, or its model has a default label
    ids: Array | None  # n x 2: 128-bit hashes
    group_ids: Array | None  # the hashes of ranking groups, if there are ids


def take_in(model: Model, version: str, batch: Batch, skip: bool, now: float) -> Intake:
    if version:
        limits.check_name("the version", version)
    checker = ColumnChecker(batch, skip)
    has_labels = checker.has("labels")
    has_outputs = not has_labels or any(map(checker.has, OUTPUT_COLUMNS))
    if has_outputs:
        version = version or DEFAULT_VERSION
        task = model.task_of(version)
        refuse_other_columns(checker, f"a {task.kind} batch", accepted_columns(task.columns, is_recorded=True))
        if model.settings.default_label and not (has_labels or checker.has("ids")):
            raise InvalidInput("these rows need ids, or no label could ever replace the model's default label")
    else:
        # A version says only which columns a multilabel matrix has.
        task, version = model.task_of(version) if version else model.shared_task, NO_VERSION
        if not checker.has("ids"):
            raise InvalidInput("the batch has only labels: add the model's outputs, or ids to join them by")
        accepted = accepted_columns(task.columns, is_recorded=True, has_outputs=False)
        refuse_other_columns(checker, "a batch of labels", accepted)
        if batch.slices:
            raise InvalidInput("slices: send them with the predictions, not with labels alone")
    ids = _hashed(checker, "ids") if checker.has("ids") else None
    group_ids = _hashed(checker, "groups") if ids is not None and checker.has("groups") else None
    checked = read_rows(task, checker, has_labels, has_outputs, latest=now + _LONGEST_LEAD)
    uses_join = ids is not None or model.settings.default_label is not None
    return Intake(version, checked, has_labels, has_outputs, uses_join, ids, group_ids)


def digest_of(batch: Batch, version: str, skip: bool) -> bytes:
    """Hashes a batch. The same values give the same digest, however they were encoded or cut into pieces."""
    digest = xxhash.xxh3_128(repr((version or DEFAULT_VERSION, skip)).encode())
    for position, columns in enumerate(batch):
        for name, column in sorted(columns.items()):
            kind = "text" if column.dictionary is not None else column.values.dtype.kind == "f"
            digest.update(repr((position, name, kind, column.values.shape)).encode())
            if column.dictionary is None:
                values = np.ascontiguousarray(column.values, np.float64 if kind else np.int64)
            else:
                values = _hashes(column)
            digest.update(values.data)
    return digest.digest()


def _hashed(checker: ColumnChecker, name: str) -> Array:
    """Checks a column of ids and hashes their text, so that a number and its digits are one id."""
    column = checker.column(name)
    if column.dictionary is None:
        column = _numbers_as_text(checker, name, column.values)
    texts, codes = as_text(column)
    longest = max(map(len, in_blocks(texts)), default=0)
    if codes.min() < 0 or longest > limits.NAME_LENGTH or not all(texts):
        lengths = np.array([*map(len, texts), 0]).take(codes)
        checker.flag(name, lengths == 0, lambda cell: "a value is missing or empty", "missing_value")
        rule = f"is longer than {limits.NAME_LENGTH} characters"
        checker.flag(name, lengths > limits.NAME_LENGTH, lambda cell: f"{quote(texts[codes[cell]])} {rule}")
    return _hashes(column)


def _numbers_as_text(checker: ColumnChecker, name: str, values: Array) -> Column:
    codes = np.arange(len(values))
    if values.dtype.kind == "f":
        # Past this size a float has lost digits, and two ids could pass for one.
        exact = (np.abs(values) < 2.0 ** (np.finfo(values.dtype).nmant + 1)) & (values == np.floor(values))
        rule = "is not a whole number that a float holds exactly; send integers or text"
        checker.flag(name, ~exact & ~np.isnan(values), lambda cell: f"{values[cell]} {rule}")
        codes[np.isnan(values)] = -1
        values = np.where(exact, values, 0)
    whole = whole_numbers(values)
    assert whole is not None
    return Column(codes, list(map(str, whole.tolist())))


def _hashes(column: Column) -> Array:
    assert column.dictionary is not None
    # A block at a time, so that other threads can run in between.
    blocks = [b"".join(map(xxhash.xxh3_128_digest, map(str.encode, it))) for it in blocks_of(column.dictionary)]
    digests = np.frombuffer(b"".join([*blocks, bytes(16)]), "V16")
    # `take` gives up the GIL, which a short column loses by.
    hashes: Array = digests[column.values] if len(blocks) == 1 else digests.take(column.values)
    return hashes.view("<u8").reshape(*column.values.shape, 2)
