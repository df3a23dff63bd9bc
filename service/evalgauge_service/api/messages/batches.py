"""Decodes a Batch message into NumPy columns, and refuses one that is malformed."""

import numpy as np

from evalgauge.columns import candidate_title
from evalgauge.data.wire import RAW_TYPES, row_numbers
from evalgauge.v1 import batch_pb2

from ...core import limits
from ...core.analyses.candidates import check_names
from ...core.columns.batch import Batch, Column
from ...core.columns.texts import dictionary_encoded, in_blocks
from ...core.errors import InvalidInput, quote
from ...core.numeric.arrays import Array

_TYPED = {"doubles": np.float64, "integers": np.int64, "booleans": np.bool_}
_VALUE_FIELDS = (*_TYPED, "strings", "raw")


def decode_batch(message: batch_pb2.Batch) -> Batch:
    limits.check_count("slice columns", len(message.slices), limits.SLICE_COLUMNS)
    sent = {field.name: column for field, column in message.ListFields() if type(column) is batch_pb2.Column}
    columns = {name: _decode(name, column) for name, column in (sent | _candidates_columns(message)).items()}
    return Batch(columns, {name: _decode(f"slice {quote(name)}", column) for name, column in message.slices.items()})


def _candidates_columns(message: batch_pb2.Batch) -> dict[str, batch_pb2.Column]:
    # Each analysis knows whether one candidate is enough.
    if len(message.candidates) > 1:
        check_names("candidate", [candidate.name for candidate in message.candidates])
    columns: dict[str, batch_pb2.Column] = {}
    for candidate in message.candidates:
        outputs = {field.name: column for field, column in candidate.ListFields() if field.name != "name"}
        if not outputs:
            raise InvalidInput(f"candidate {quote(candidate.name)}: it has neither scores nor predictions")
        columns |= {candidate_title(field, candidate.name): column for field, column in outputs.items()}
    return columns


def _decode(name: str, message: batch_pb2.Column) -> Column:
    # ListFields copies `raw` once; reading the field again would copy it again.
    fields = {field.name: value for field, value in message.ListFields()}
    sent = [field for field in _VALUE_FIELDS if field in fields]
    if len(sent) > 1:
        raise InvalidInput(f"{name}: set only one of {' and '.join(sent)}")
    dictionary = list(in_blocks(fields["dictionary"])) if "dictionary" in fields else None
    if "strings" in fields:
        if dictionary is not None:
            raise InvalidInput(f"{name}: a dictionary goes with whole numbers, not with strings")
        if name == "ids":  # They seldom repeat, so a search for equal ones would not pay.
            dictionary, values = list(in_blocks(fields["strings"])), row_numbers(len(fields["strings"]))
        else:
            dictionary, values = dictionary_encoded(fields["strings"])
    elif "raw" in fields:
        values = _from_raw(name, fields["raw"], message.raw_type)
    else:
        values = np.array(fields[sent[0]], _TYPED[sent[0]]) if sent else np.zeros(0, np.int8)
    if "dictionary" in fields and len(values):
        if values.dtype.kind not in "iu" or int(values.min()) < -1 or int(values.max()) >= len(fields["dictionary"]):
            raise InvalidInput(f"{name}: the values must be whole numbers that index the dictionary, or -1")
        values = values.astype(np.int64) if values.dtype.kind == "u" else values
    width, headings, order = fields.get("width", 1), fields.get("headings", [])[:], fields.get("order", [])[:]
    if len(values) % width:
        raise InvalidInput(f"{name}: {len(values):,} values do not make rows of width {width:,}")
    if headings and len(headings) != width:
        raise InvalidInput(f"{name}: {len(headings):,} headings do not fit width {width:,}")
    return Column(values.reshape(-1, width) if width > 1 else values, dictionary, headings, order)


def _from_raw(name: str, raw: bytes, raw_type: int) -> Array:
    if raw_type not in RAW_TYPES:
        raise InvalidInput(f"{name}: raw bytes need a raw_type")
    dtype = RAW_TYPES[raw_type]
    if len(raw) % dtype.itemsize:
        raise InvalidInput(f"{name}: {len(raw):,} raw bytes are not a whole number of {dtype.name} values")
    values: Array = np.frombuffer(raw, np.uint8) != 0 if dtype.kind == "b" else np.frombuffer(raw, dtype)
    return values
