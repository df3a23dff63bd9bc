"""The stored form of a tree of accumulators and arrays: a JSON outline, then the little-endian arrays it points to."""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from .breakdown import Breakdown
from .confusion import Confusion, ConfusionStack
from .moments import CentredMoments, Moments, Welford
from .sketch import Sketch
from .sketch_stack import SketchStack
from .summary import Maximum, Summary, Sums

# The tags are part of the store's format, and so is the order of each accumulator's fields, which a test pins.
ACCUMULATORS: dict[str, type] = {
    "centred": CentredMoments,
    "confusion": Confusion,
    "maximum": Maximum,
    "moments": Moments,
    "sketch": Sketch,
    "spread": Welford,
    "sums": Sums,
}
STACKS: dict[str, type] = {"confusions": ConfusionStack, "sketches": SketchStack}
_TYPES = ACCUMULATORS | STACKS
_TAGS = {kind: tag for tag, kind in _TYPES.items()}
_OUTLINE_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 8


def encode_summary(summary: Summary) -> bytes:
    return encode(summary.tree)


def decode_summary(data: bytes | memoryview) -> Summary:
    return Summary(decode(data))


def encode_breakdown(breakdown: Breakdown) -> bytes:
    return encode({"codes": breakdown.codes, "stack": breakdown.stack.tree})


def decode_breakdown(data: bytes | memoryview) -> Breakdown:
    tree = decode(data)
    return Breakdown(tree["codes"], Summary(tree["stack"]))


def encode(tree: Mapping[str, Any]) -> bytes:
    buffers: list[bytes] = []
    size = 0

    def outline(value: Any) -> Any:
        nonlocal size
        kind = type(value)
        if kind is dict:
            return {name: outline(node) for name, node in value.items()}
        if kind in _TAGS:
            return [_TAGS[kind], *[outline(getattr(value, field)) for field in kind.__match_args__]]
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
        return fields[0] if tag == "list" else _TYPES[tag](*map(filled, fields))

    tree: dict[str, Any] = filled(json.loads(bytes(data[_OUTLINE_LENGTH.size : arrays_start])))
    return tree
