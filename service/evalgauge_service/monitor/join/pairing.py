"""Makes the rows that are stored for the entries which stand. `segments/__init__.py` describes their columns.

Equal entries always give equal rows. So the rows of the entries that a correction replaces are its removals.
"""

import numpy as np

from ...core.numeric.arrays import Array
from .. import kinds
from ..buckets import to_minutes
from ..models.catalog import default_labels
from ..models.model import Model
from ..segments.payloads import UNRETURNED, has_no_weight, shared_labels, versions_of, without_slices
from ..segments.tables import Table, concat, length, number_rows, stacked, take
from .ranking import as_whole_groups, item_keys, unreturned_items
from .resolution import partners

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def outputs(predictions: Table) -> Table:
    """Returns a row for each prediction. Until `to_store`, it also has the `identity` and the `round` of its entry."""
    if not predictions:
        return {}
    rows = {name: predictions[name] for name in ("identity", "layout", "time", "round", "deadline", "content")}
    # 64 bits made from the whole hash tell ids apart.
    key = predictions["key"] + predictions["check"]
    return rows | ({"key": item_keys(predictions), "group": key} if "item" in predictions else {"key": key})


def paired(model: Model, predictions: Table, labels: Table) -> Table:
    """Returns a row for each prediction and unreturned ranking item. `defaulted` marks those with no label yet."""
    if not predictions:
        return {}
    returned = length(predictions)
    if "item" in predictions:
        groups = number_rows(predictions["entity"], versions_of(model, predictions["layout"]).codes)
        is_absent = has_no_weight(model, predictions["layout"], predictions["content"])
        unreturned, their_groups = unreturned_items(predictions, labels, groups, is_absent)
        predictions, groups = concat([predictions, unreturned]), np.append(groups, their_groups)
        is_absent = np.pad(is_absent, (0, len(their_groups)))
    found = partners(predictions, labels)
    has_label = found >= 0
    rows = outputs(predictions) | {"label": _labels_or_default(model, labels, found), "defaulted": ~has_label}
    rows["completed"] = rows["time"]
    if labels:
        rows["completed"] = np.maximum(rows["time"], np.where(has_label, labels["time"].take(found), -np.inf))
        rows["round"] = np.maximum(rows["round"], labels["round"].take(found) * has_label)
    if "item" in predictions:
        rows = as_whole_groups(rows, groups, is_absent)
    is_apart = ~rows["defaulted"] & (~predictions["complete"] | (rows["completed"] > rows["time"]))
    delays = np.where(is_apart, rows["completed"] - rows["time"], np.nan).astype(np.float32)
    delays[returned:] = UNRETURNED
    return rows | {"delay": delays}


def to_store(model: Model, kind: str, rows: Table) -> Table:
    """Returns those of the rows that count, as a segment of this kind holds them."""
    has_default = model.settings.default_label is not None
    if rows and kind == kinds.JOINED and not has_default:
        rows = take(rows, ~rows["defaulted"])
    if not (rows := rows and take(rows, ~has_no_weight(model, rows["layout"], rows["content"]))):
        return {}
    stored: Table = {name: rows[name] for name in ("layout", "deadline", "content", "group") if name in rows}
    stored["time"] = to_minutes(rows["time"])
    if kind == kinds.OUTPUTS:
        return stored | {"content": without_slices(model, rows["layout"], rows["content"])}
    # The sums turn -0 into 0, so that equal values have equal bytes.
    stored |= {"label": rows["label"] + rows["label"].dtype.type(0), "delay": rows["delay"] + np.float32(0)}
    if "group" in rows:
        # A group is replaced whole. Its round tells it from what it replaces, and from an expired one of its name.
        stored["group"] = rows["group"] + rows["round"].astype(np.uint64) * _GOLDEN_RATIO
    if has_default:
        # A query on such a model ends at an exact time, and has only the prediction's clock.
        return stored | {"time": rows["time"] + 0.0, "defaulted": rows["defaulted"]}
    return stored | {"completed": to_minutes(rows["completed"])}


def _labels_or_default(model: Model, labels: Table, found: Array) -> Array:
    task, default = model.shared_task, model.settings.default_label
    text = default.label if default else task.class_names[0] if task.has_one_class_per_row else "0"
    filler = shared_labels(model, task, default_labels(task, text))
    return stacked([labels["content"], filler] if labels else [filler]).take(found, axis=0)
