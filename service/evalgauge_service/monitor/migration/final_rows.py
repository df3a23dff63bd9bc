"""Converts what format 1 held of the rows that can no longer be corrected.

Its table `parts` had a summary for each slice value, version and bucket, or for a small batch the *raw* rows. Its
segments had joined rows once for each clock, or once as "prompt" if both their times were in one minute. A segment was
in use while it had parts.
"""

import json
import struct
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from ...core.columns.rows import Rows
from ...core.summary import codec
from ...core.summary.breakdown import Breakdown
from ...core.summary.summary import Summary, merge
from ...core.tasks import task_from_dict
from ...store.database import verified
from .. import kinds
from ..join import pairing
from ..models.model import slice_list
from ..segments.tables import length, take
from ..summaries.groupings import BY_VERSION, BySlice
from .held_ids import HeldIds
from .target import Target

_PROMPT = "prompt"
_RAW_LENGTHS = struct.Struct("<II")  # the bytes of the heading, and the number of rows


def convert_segments(target: Target, held: HeldIds) -> Iterator[float]:
    """Converts the rows whose ids have expired. It yields the share that is done."""
    cursor, model = target.cursor, target.model
    sql = "SELECT DISTINCT segment FROM format_1_parts WHERE model_id = ? AND segment <> 0"
    ids = cursor.rows(sql, model.id)
    for done, (segment_id,) in enumerate(ids):
        yield done / len(ids)
        sql = "SELECT kind, entries FROM format_1_segments WHERE model_id = ? AND id = ?"
        [(old_kind, data)] = cursor.rows(sql, model.id, segment_id)
        rows = codec.decode(verified(data))
        if not (rows := take(rows, ~held.are_held(rows))):
            continue
        none = np.zeros(length(rows), bool)
        rows = {"defaulted": none, "completed": rows["time"], "deadline": none.astype(np.uint32)} | rows
        kind = kinds.OUTPUTS if old_kind == kinds.OUTPUTS else kinds.JOINED
        with target.change() as change:
            if old_kind in (kinds.OUTPUTS, _PROMPT) or model.settings.default_label:
                change.add_rows(kind, pairing.to_store(model, kind, rows))
            else:
                # The row's other time is not known, so it can only be summarised on this clock.
                list(change.summarise(kind, pairing.to_store(model, kind, rows), summary_kinds=[old_kind]))


def convert_parts(target: Target) -> Iterator[float]:
    """Makes one chunk of all the parts that share a slice column, a version, a kind and a bucket."""
    cursor, model = target.cursor, target.model
    sql = "SELECT DISTINCT slice_column, start FROM format_1_parts WHERE model_id = ? AND segment = 0"
    starts = sorted(cursor.rows(sql, model.id))
    for done, (column, start) in enumerate(starts):
        yield done / len(starts)
        _convert_parts_at(target, column, start)


def _convert_parts_at(target: Target, column: str, start: int) -> None:
    cursor, model = target.cursor, target.model
    sql = """SELECT width, version, kind, id FROM format_1_parts
        WHERE model_id = ? AND slice_column = ? AND start = ? AND segment = 0"""
    listed = sorted(cursor.rows(sql, model.id, column, start))
    for (width, version, old_kind), members in groupby(listed, lambda row: row[:-1]):
        ids = [row[-1] for row in members]
        by_value: dict[str, list[Summary]] = {}
        sql = "SELECT slice_value, is_raw, summary FROM format_1_parts WHERE model_id = ? AND id = ANY(?)"
        for value, is_raw, data in cursor.rows(sql, model.id, ids):
            summary = _summarise_raw(verified(data), bool(column)) if is_raw else codec.decode_summary(verified(data))
            by_value.setdefault(value, []).append(summary)
        with target.change() as change:
            for kind in kinds.JOINED_ON.values() if old_kind == _PROMPT else [old_kind]:
                if column:
                    codes = model.codes(slice_list(column))
                    sliced = Breakdown.of_summaries({codes[value]: merge(it) for value, it in by_value.items()})
                    change.add_chunk(kind, BySlice(column), version, start, sliced, least_width=width)
                elif summary := merge(by_value[""]):
                    change.add_chunk(kind, BY_VERSION, version, start, {version: summary}, least_width=width)


def _summarise_raw(data: memoryview, is_slice: bool) -> Summary:
    """Reads a JSON heading, and then each column's values in turn."""
    heading_bytes, count = _RAW_LENGTHS.unpack_from(data)
    at = _RAW_LENGTHS.size + heading_bytes
    settings, kind, layout = json.loads(bytes(data[_RAW_LENGTHS.size : at]))
    columns = {}
    for name, value_type, shape in layout:
        columns[name] = np.frombuffer(data, np.dtype((value_type, tuple(shape))), count, at).copy()
        at += columns[name].nbytes
    task, rows = task_from_dict(settings), Rows.from_columns(count, columns)
    if is_slice:
        return task.summarise(rows)
    return task.summarise_outputs(rows) if kind == kinds.OUTPUTS else task.summarise_recorded(rows)
