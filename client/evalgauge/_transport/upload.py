"""Encodes a request and its batch as one message or, if the batch is large, as a stream of them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.message_factory import GetMessageClass

from evalgauge.columns import Batch, Column, slice_title, split_title
from evalgauge.data.wire import RAW_TYPES, is_plain_text, narrowed
from evalgauge.errors import InvalidInput
from evalgauge.v1 import batch_pb2, service_pb2

PIECE_BYTES = 1 << 20
"""A piece this small stays in the processor's cache, and the server can read one while the next is made."""
# A dictionary is sent whole if it is small, or if it is of middling size and has no more entries than there are values.
_SMALL_DICTIONARY, _MIDDLING_DICTIONARY = 256, 2_048
_RAW_TYPE_OF: dict[np.dtype[Any], Any] = {dtype: number for number, dtype in RAW_TYPES.items()}
_RPCS = service_pb2.DESCRIPTOR.services_by_name["EvalGaugeService"].methods_by_name


class Upload:
    """Encodes a batch, afresh for each attempt, so that a large one is never held twice."""

    def __init__(self, batch: Batch) -> None:
        self._batch = narrowed(batch)
        titled = self._batch.columns | {slice_title(name): column for name, column in self._batch.slices.items()}
        lengths = {title: len(column.values) for title, column in titled.items()}
        self._has_plain_ids = "ids" in batch.columns and is_plain_text(batch.columns["ids"])
        self.size = sum(map(_size, titled.values()))
        self._rows = max(lengths.values(), default=0)
        self._pieces = min(self._rows, -(-self.size // PIECE_BYTES))
        self.is_stream = self._pieces > 1
        if self.is_stream and len(set(lengths.values())) > 1:
            # Only whole rows can be cut into pieces.
            counts = ", ".join(f"{title} has {rows:,}" for title, rows in lengths.items())
            raise InvalidInput(f"Columns must have the same number of rows: {counts}.", reason="unequal_lengths")

    def whole(self, request: Any) -> Any:
        message = type(request)()
        message.CopyFrom(request)
        self._fill(message.batch, slice(None))
        return message

    def stream(self, rpc: str, request: Any) -> Iterator[Any]:
        """Yields the messages of a streaming RPC. Only the first has the request's other fields."""
        message_class: Any = GetMessageClass(_RPCS[rpc].input_type)
        step = -(-self._rows // self._pieces)
        for start in range(0, self._rows, step):
            message = message_class()
            if start == 0:
                message.piece.CopyFrom(request)
            if start + step >= self._rows and hasattr(message, "last"):
                message.last = True
            self._fill(message.piece.batch, slice(start, start + step))
            yield message

    def _fill(self, message: batch_pb2.Batch, rows: slice) -> None:
        message.SetInParent()
        candidates: dict[str, batch_pb2.Candidate] = {}
        for title, column in self._batch.columns.items():
            name, candidate = split_title(title)
            if candidate is not None:
                if candidate not in candidates:
                    candidates[candidate] = message.candidates.add(name=candidate)
                _encode(getattr(candidates[candidate], name), column, rows)
            elif name == "ids" and self._has_plain_ids:
                message.ids.strings.extend((column.dictionary or ())[rows])
            else:
                _encode(getattr(message, name), column, rows)
        for name, column in self._batch.slices.items():
            _encode(message.slices[name], column, rows)


def _encode(message: batch_pb2.Column, column: Column, rows: slice) -> None:
    values, dictionary = column.values[rows], column.dictionary
    if dictionary is not None and len(dictionary) > max(_SMALL_DICTIONARY, min(values.size, _MIDDLING_DICTIONARY)):
        # The first entry always stays: without a dictionary, missing text would pass for the number -1.
        used = np.union1d(values[values > 0], [0])
        dictionary = [dictionary[code] for code in used.tolist()]
        values = np.where(values < 0, -1, np.searchsorted(used, values)).astype(values.dtype)
    values = values.astype(values.dtype.newbyteorder("<"), copy=False)
    message.raw = values.tobytes()
    message.raw_type = _RAW_TYPE_OF[values.dtype]
    if values.ndim == 2:
        message.width = values.shape[1]
    if dictionary:
        message.dictionary.extend(dictionary)
    if column.headings:
        message.headings.extend(column.headings)
    if column.order:
        message.order.extend(column.order)


def _size(column: Column) -> int:
    entries = column.dictionary or ()
    return column.values.nbytes + len("".join(entries)) + 2 * len(entries)
