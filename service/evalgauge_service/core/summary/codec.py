"""The stored form of a summary: a JSON outline, then the little-endian arrays that it points to.

The tags, and the order of each part's fields, are part of the store's format.
"""

import json
import struct
from typing import Any

import numpy as np

from .confusion import Confusion
from .moments import CentredMoments, Moments, Spread
from .sketch import Sketch
from .summary import Summary
from .sums import Maximum, Sums

_PARTS: dict[str, Any] = {
    "centred": CentredMoments,
    "confusion": Confusion,
    "maximum": Maximum,
    "moments": Moments,
    "sketch": Sketch,
    "spread": Spread,
    "sums": Sums,
}
_TAGS = {part: tag for tag, part in _PARTS.items()}
_OUTLINE_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 8


def encode(summary: Summary) -> bytes:
    buffers: list[bytes] = []
    size = 0

    def outline(value: Any) -> Any:
        nonlocal size
        kind = type(value)
        if kind is dict:
            return {name: outline(part) for name, part in value.items()}
        if kind in _TAGS:
            return [_TAGS[kind], *map(outline, value)]
        if kind is np.ndarray:
            dtype = value.dtype.newbyteorder("<")
            padding = bytes(-value.nbytes % _ALIGNMENT)
            buffers.extend((value.astype(dtype, copy=False).tobytes(), padding))
            start, size = size, size + value.nbytes + len(padding)
            return ["array", dtype.str, value.shape, start]
        return ["list", value] if kind in (list, tuple) else value

    text = json.dumps(outline(summary), separators=(",", ":")).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    return b"".join([_OUTLINE_LENGTH.pack(len(text)), text, *buffers])


def decode(data: bytes | memoryview) -> Summary:
    """The arrays are read-only views of `data`."""
    arrays_start = _OUTLINE_LENGTH.size + _OUTLINE_LENGTH.unpack_from(data)[0]

    def filled(value: Any) -> Any:
        if type(value) is dict:
            return {name: filled(part) for name, part in value.items()}
        if type(value) is not list:
            return value
        tag, *fields = value
        if tag == "array":
            dtype, shape, start = fields
            return np.ndarray(shape, dtype, data, arrays_start + start)
        return fields[0] if tag == "list" else _PARTS[tag](*map(filled, fields))

    summary: Summary = filled(json.loads(bytes(data[_OUTLINE_LENGTH.size : arrays_start])))
    return summary
