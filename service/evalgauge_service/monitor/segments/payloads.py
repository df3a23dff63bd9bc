"""Packs a prediction's columns into a *payload* of bytes, and unpacks them.

Batches differ in version, task and columns, and payloads let them share tables. A payload has a prediction's slices and
the columns in `PREDICTION_COLUMNS`. Its *layout* says what the bytes mean. The model keeps a list of layouts, and an
entry has its layout's position in that list.
"""

import json
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evalgauge.columns import COLUMNS, PREDICTION_COLUMNS

from ...core.columns.checker import Categorical
from ...core.columns.classes import class_index
from ...core.columns.rows import Rows
from ...core.numeric.arrays import Array
from ...core.tasks import Task, task_from_dict, task_to_dict
from ..models.model import LAYOUTS, Model, slice_list
from .tables import Table, length, widened

# A payload's columns in order, with their stored types. Scores come first: see SCORE_BYTES.
_PAYLOAD_TYPES = {
    name: COLUMNS[name].stored_type for name in sorted(PREDICTION_COLUMNS, key=lambda name: name != "scores")
}
# By NumPy's kind of type: predictions that are flags or class codes take less room than numbers.
_WHOLE_TYPES = {"b": "|b1", "i": "<i2"}
_SLICE_CODE = "<i4"
# In a ranking payload, only these first bytes are the item's. The rest is the same for its whole group.
SCORE_BYTES = 8
# In place of a label's delay, it marks a labelled ranking item that the model did not return.
UNRETURNED = -1.0


class PayloadLayout(NamedTuple):
    version: str
    task: Task
    fields: tuple[tuple[str, str, tuple[int, ...]], ...]  # name, type and shape of a row's value
    slices: tuple[str, ...]

    @classmethod
    def of(cls, version: str, task: Task, rows: Rows) -> "PayloadLayout":
        sent = rows.columns()
        fields = tuple(
            (name, _WHOLE_TYPES.get(sent[name].dtype.kind, stored_type), sent[name].shape[1:])
            for name, stored_type in _PAYLOAD_TYPES.items()
            if name in sent
        )
        return cls(version, task.among(()), fields, tuple(rows.slices))

    def to_json(self) -> str:
        return _to_json(self)

    def pack(self, model: Model, rows: Rows) -> Array:
        """Returns a matrix of bytes with a payload for each row."""
        packed, sent = np.empty(rows.count, self.dtype()), rows.columns()
        for name, _, _ in self.fields:
            packed[name] = sent[name]
        for index, column in enumerate(self.slices):
            packed[str(index)] = model.slice_codes(column, rows.slices[column])
        return packed.view(np.uint8).reshape(rows.count, -1)

    def unpack(self, model: Model, payloads: Array, labels: Array, groups: Array | None) -> Rows:
        packed = _unpacked(payloads, self.dtype())
        columns = {"labels": labels} | {name: np.ascontiguousarray(packed[name]) for name, _, _ in self.fields}
        if groups is not None:
            columns["groups"] = groups
        slices = {
            column: Categorical(model.lists[slice_list(column)], packed[str(index)])
            for index, column in enumerate(self.slices)
        }
        return Rows.from_columns(len(packed), columns, slices)

    def dtype(self) -> np.dtype[np.void]:
        return _dtype(self.fields, len(self.slices))


@lru_cache(maxsize=1_024)
def _dtype(fields: tuple[tuple[str, str, tuple[int, ...]], ...], slices: int) -> np.dtype[np.void]:
    return np.dtype([*fields, *((str(index), _SLICE_CODE) for index in range(slices))])


@lru_cache(maxsize=1_024)
def _to_json(layout: PayloadLayout) -> str:
    # Without unset settings, so that a setting added by a later release does not make a resent row look new.
    settings = {name: value for name, value in task_to_dict(layout.task).items() if value is not None}
    return json.dumps([layout.version, settings, layout.fields, layout.slices])


@lru_cache(maxsize=1_024)
def _parse(text: str) -> PayloadLayout:
    version, task, fields, slices = json.loads(text)
    return PayloadLayout(
        version, task_from_dict(task), tuple((name, kind, tuple(shape)) for name, kind, shape in fields), tuple(slices)
    )


def layout_at(model: Model, code: int) -> PayloadLayout:
    return _parse(model.lists[LAYOUTS][code])


@lru_cache(maxsize=64)
def widest_payload(model: Model) -> int:
    """Returns the bytes in the model's widest payload. A table pads all its payloads to its widest."""
    return max((_parse(text).dtype().itemsize for text in model.lists.get(LAYOUTS, ())), default=0)


def has_no_weight(model: Model, layouts: Array, payloads: Array) -> Array:
    """Marks the rows that were sent with weight 0."""
    weightless = np.zeros(len(layouts), bool)
    for code in np.bincount(layouts).nonzero()[0].tolist():
        dtype = layout_at(model, code).dtype()
        if "weights" in (dtype.names or ()):
            weightless |= (layouts == code) & (_unpacked(payloads, dtype)["weights"] == 0)
    return weightless


def slice_codes(model: Model, rows: Table, column: str) -> Array:
    """Returns each row's code in a slice column, or -1 if it was sent without the column."""
    codes = np.full(length(rows), -1, np.int32)
    for code in np.bincount(rows["layout"]).nonzero()[0].tolist():
        if column in (layout := layout_at(model, code)).slices:
            sent = _unpacked(rows["content"], layout.dtype())[str(layout.slices.index(column))]
            np.copyto(codes, sent, where=rows["layout"] == code)
    return codes


def without_slices(model: Model, layouts: Array, payloads: Array) -> Array:
    """Returns the payloads with zeros for their slices. Zeros take no room in the store."""
    used = np.bincount(layouts).nonzero()[0].tolist()
    widths = np.zeros(used[-1] + 1, np.intp)
    widths[used] = [_dtype(layout_at(model, code).fields, 0).itemsize for code in used]
    kept = np.ascontiguousarray(payloads[:, : widths.max()])
    if widths[used].min() == widths.max():
        return kept
    return np.asarray(kept * (np.arange(kept.shape[1]) < widths.take(layouts)[:, None]))


def _unpacked(payloads: Array, dtype: np.dtype[np.void]) -> Array:
    return widened(payloads[:, : dtype.itemsize], dtype.itemsize).view(dtype)[:, 0]


def versions_of(model: Model, layouts: Array) -> Categorical:
    """Returns each row's version, given the code of its layout."""
    counts = np.bincount(layouts)
    table, codes = np.zeros(len(counts), np.intp), dict[str, int]()
    for layout in counts.nonzero()[0].tolist():
        table[layout] = codes.setdefault(layout_at(model, layout).version, len(codes))
    return Categorical(list(codes), table.take(layouts))


def shared_labels(model: Model, task: Task, labels: Array) -> Array:
    """Converts labels that were checked by one version's task to a form that is the same for all versions."""
    if not task.class_names:
        return np.add(labels, 0.0, dtype=np.float64)  # The sum turns -0 into 0, so that equal labels have equal bytes.
    positions = _positions(model, task)
    if labels.ndim == 1:
        return positions.take(labels)
    shared = np.zeros((len(labels), len(model.settings.classes)), bool)
    shared[:, positions] = labels
    return shared


def task_labels(model: Model, task: Task, shared: Array) -> Array:
    """Converts labels back from the form of `shared_labels` to that of one version's task."""
    if not task.class_names:
        return shared
    positions = _positions(model, task)
    if shared.ndim > 1:
        return widened(shared, len(model.settings.classes))[:, positions]
    return positions.argsort().take(shared).astype(task.label_dtype)


def _positions(model: Model, task: Task) -> Array:
    return _class_positions(model.settings.classes, task.label_classes)


@lru_cache(maxsize=256)
def _class_positions(all_classes: tuple[str, ...], classes: tuple[str, ...]) -> Array:
    return np.array(list(map(class_index(all_classes).find, classes)), np.int16)
