"""Requests that are nearly right, for every RPC, from a seeded generator."""

import math
import random

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass

from .support import SERVICE

_CLASSES = ["a", "b", "c"]
_SCORES = {"doubles": [0.7, 0.2, 0.1, 0.1, 0.3, 0.6], "width": 3}
_PAIR = {"labels": {"integers": [0, 1]}, "scores": {"doubles": [0.2, 0.9]}}
# By model: its task, and a good batch.
MODELS = {
    "binary": ({"binary": {}}, _PAIR),
    "multiclass": ({"multiclass": {"classes": _CLASSES}}, {"labels": {"strings": ["a", "c"]}, "scores": _SCORES}),
    "listed": (
        {"multiclass": {"classes": _CLASSES, "k": [2]}},
        {
            "labels": {"integers": [0, 2], "dictionary": _CLASSES},
            "predictions": {"strings": ["a", "b", "b", "c"], "width": 2},
            "confidences": {"doubles": [0.6, 0.3, 0.5, 0.4], "width": 2},
        },
    ),
    "multilabel": (
        {"multilabel": {"classes": _CLASSES}},
        {"labels": {"raw": "AQABAAEA", "raw_type": "RAW_TYPE_BOOL", "width": 3}, "scores": _SCORES},
    ),
    "regression": ({"regression": {}}, {"labels": {"doubles": [1, 2]}, "predictions": {"doubles": [1.5, 2]}}),
    "ranking": ({"ranking": {}}, _PAIR | {"groups": {"strings": ["q", "q"]}}),
}
_EXTRAS = {
    "weights": {"doubles": [2, 2]},
    "slices": {"country": {"strings": ["DE", "DE"]}},
    "ids": {"integers": [1, 2]},
    "times": {"doubles": [1.7e9, 1.7e9]},
}
_TEXTS = [
    *MODELS, *_CLASSES, "", " ", "0", "1", "-1", "0.5", "1e999999999", "NaN", "true", "\0", "x" * 257, "é" * 256, "\n",
    '"\\', "%s{0}", "'; --", "猫", "(other)", "country", "default", "f1", "roc_auc", "ndcg@10", "ndcg@0", "accuracy@²",
    "accuracy@" + "9" * 200, "@",
]  # fmt: skip
_FLOATS = [0, -0.0, 0.5, 1, -1, 2, 1e-320, 1e-30, 1e30, 1e50, 1.7e308, -1.7e308, 1.7e9, math.inf, -math.inf, math.nan]
_COUNTS = [0, 1, 2, 3, 6, 60, 3_600, 86_400, 100_000, 2**31 - 1]
_SIGNED = [*_COUNTS, -1, -2, -(2**31)]
_VALUES = {
    Field.CPPTYPE_STRING: _TEXTS,
    Field.CPPTYPE_DOUBLE: _FLOATS,
    Field.CPPTYPE_FLOAT: _FLOATS,
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_ENUM: [*range(-1, 10)],
    Field.CPPTYPE_UINT32: [*_COUNTS, 2**32 - 1],
    Field.CPPTYPE_UINT64: [*_COUNTS, 2**64 - 1],
    Field.CPPTYPE_INT32: _SIGNED,
    Field.CPPTYPE_INT64: [*_SIGNED, 4 * 10**10, -4 * 10**10, 2**63 - 1, -(2**63)],
}


def good_request(method, model, extras=()):
    """Fills in the fields that it knows, so that it serves for any RPC."""
    task, batch = MODELS[model]
    name = method.name.removesuffix("Stream")
    if name == "Blend":
        batch, extras = {column: _repeated(values, 5) for column, values in batch.items()}, ()
    if name in ("Compare", "FindCeiling", "Blend"):
        outputs = {column: batch[column] for column in ("predictions", "scores", "confidences") if column in batch}
        batch = {column: batch[column] for column in batch if column not in outputs}
        batch["candidates"] = [outputs | {"name": candidate} for candidate in "ab"]
    fields = {
        "model": model,
        "task": task,
        "batch": batch | {name: _EXTRAS[name] for name in extras},
        "selection": {"model": model},
        "step": "8640000s",
    }
    if name == "Diagnose":
        fields["batch"]["slices"] = {"set": {"strings": ["training", "validation"]}}
    if name == "CompareVersions":
        fields["versions"] = ["default", "second"]
    fields = {"piece": fields, "last": True} if method.client_streaming else fields
    return ParseDict(fields, GetMessageClass(method.input_type)(), ignore_unknown_fields=True)


def _repeated(column, times):
    return column | {kind: column[kind] * times for kind in ("doubles", "integers", "strings", "raw") if kind in column}


def requests(seed):
    """Each is a method and the bytes of its messages. There is no end to them."""
    rng = random.Random(seed)
    while True:
        method, model = rng.choice(list(SERVICE.methods)), rng.choice(list(MODELS))
        usable = 4 if "Record" in method.name else 2 if "Evaluate" in method.name else 1
        extras = [name for name in list(_EXTRAS)[:usable] if rng.random() < 0.4]
        count = rng.choice([0, 1, 1, 1, 1, 2, 2, 3]) if method.client_streaming else 1
        messages = [good_request(method, model, extras) for _ in range(count)]
        for message in messages[:-1]:
            if hasattr(message, "last"):
                message.last = False
        by_field = rng.random() < 0.75
        for _ in range(rng.choice([1, 1, 2, 4]) if messages and by_field else 0):
            _change_field(rng, rng.choice(messages))
        pieces = [message.SerializeToString(deterministic=True) for message in messages]
        yield method.name, pieces if by_field else [_change_bytes(rng, piece) for piece in pieces]


def _change_field(rng, message):
    present = [field for field, _ in message.ListFields()]
    field = rng.choice(present if present and rng.random() < 0.6 else list(message.DESCRIPTOR.fields) or [None])
    if field is None:
        return
    value, inner = getattr(message, field.name), field.message_type
    if rng.random() < 0.08:
        message.ClearField(field.name)
    elif inner and inner.GetOptions().map_entry:
        key, entry = rng.choice(["country", rng.choice(_TEXTS)]), inner.fields_by_name["value"]
        if entry.message_type:
            _change_field(rng, value[key])
        else:
            value[key] = _value(rng, entry)
    elif inner:
        value = value.add() if hasattr(value, "add") else value
        value.SetInParent()
        for _ in range(rng.choice([1, 1, 2])):
            _change_field(rng, value)
    elif not hasattr(value, "extend"):
        setattr(message, field.name, _value(rng, field))
    elif value and rng.random() < 0.7:
        value[rng.randrange(len(value))] = _value(rng, field)
    else:
        value[:] = [_value(rng, field) for _ in range(rng.choice([1, 2, 2, 3, 6, 20]))]


def _value(rng, field):
    if field.type == Field.TYPE_BYTES:
        return rng.randbytes(rng.choice([1, 2, 6, 8, 16, 48]))
    return rng.choice(_VALUES[field.cpp_type])


def _change_bytes(rng, data):
    place = rng.randrange(len(data) + 1)
    kept = data[place + rng.choice([0, 1, 1, 1, 8, len(data)]) :]
    return data[:place] + rng.randbytes(rng.choice([0, 1, 1, 1, 4])) + kept
