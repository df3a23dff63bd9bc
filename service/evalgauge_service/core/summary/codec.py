"""The stored form of a tree of accumulators and arrays: a JSON outline, then the little-endian arrays it points to."""

import json
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .confusion import Confusion
from .moments import CentredMoments, Moments, Welford
from .sketch import Sketch
from .summary import Maximum, Summary, Sums


class _Format(NamedTuple):
    accumulator: type
    fields: tuple[str, ...]


# The tags, and the order of the fields here, are part of the store's format.
_FORMATS = {
    "centred": _Format(CentredMoments, ("centre", "moments")),
    "confusion": _Format(Confusion, ("classes", "labels", "predictions", "sums")),
    "maximum": _Format(Maximum, ("value",)),
    "moments": _Format(Moments, ("plain", "squared")),
    "sketch": _Format(Sketch, ("values", "weights", "errors", "weight", "squared_weight")),
    "spread": _Format(Welford, ("weight", "mean", "squares")),
    "sums": _Format(Sums, ("values",)),
}
_TAGS = {stored.accumulator: tag for tag, stored in _FORMATS.items()}
_OUTLINE_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 8


def encode_summary(summary: Summary) -> bytes:
    return encode(summary.tree)


def decode_summary(data: bytes | memoryview) -> Summary:
    return Summary(decode(data))


def encode(tree: Mapping[str, Any]) -> bytes:
    buffers: list[bytes] = []
    size = 0

    def outline(value: Any) -> Any:
        nonlocal size
        kind = type(value)
        if kind is dict:
            return {name: outline(node) for name, node in value.items()}
        if kind in _TAGS:
            return [_TAGS[kind], *[outline(getattr(value, name)) for name in _FORMATS[_TAGS[kind]].fields]]
        if kind is np.ndarray:
            dtype = value.dtype.newbyteorder("<")
            padding = bytes(-value.nbytes % _ALIGNMENT)
            buffers.extend((value.astype(dtype, copy=False).tobytes(), padding))
            start, size = size, size + value.nbytes + len(padding)
            return ["array", dtype.str, value.shape, start]
        return ["list", value] if kind in (list, tuple) else value

    text = json.dumps(outline(tree), separators=(",", ":")).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    return b"".join([_OUTLINE_LENGTH.pack(len(text)), text, *buffers])


def decode(data: bytes | memoryview) -> dict[str, Any]:
    """Reads a stored tree. Its arrays are read-only views of `data`."""
    arrays_start = _OUTLINE_LENGTH.size + _OUTLINE_LENGTH.unpack_from(data)[0]

    def filled(value: Any) -> Any:
        if type(value) is dict:
            return {name: filled(node) for name, node in value.items()}
        if type(value) is not list:
            return value
        tag, *fields = value
        if tag == "array":
            dtype, shape, start = fields
            return np.ndarray(shape, dtype, data, arrays_start + start)
        if tag == "list":
            return fields[0]
        accumulator, names = _FORMATS[tag]
        return accumulator(**dict(zip(names, map(filled, fields), strict=True)))

    tree: dict[str, Any] = filled(json.loads(bytes(data[_OUTLINE_LENGTH.size : arrays_start])))
    return tree
