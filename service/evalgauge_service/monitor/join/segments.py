"""Segments: rows with ids, filed by version and bucket beside the parts that summarise them.

A row cannot be taken out of a summary, so a correction makes a segment's parts again from its rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...core import codec
from ...core.arrays import Array, pick, rows_by_code, run_starts
from ...core.parts.sketch import Sketch
from ...core.parts.sums import Sums
from ...core.summary import ASIDE, LABEL_DELAY, Summary, merge
from ...store import Cursor, held, parts
from ...store.database import new_id
from ...store.held import Segment
from ...store.parts import Part, Series
from .. import kinds
from ..buckets import DAY, bucket_codes, bucket_of
from ..filing import new_part, summaries_of
from ..model import Model
from .layouts import layout_at, own_labels, versions_of
from .tables import Table, concat, length, number_rows, row_bytes, take

# A correction rewrites this much, and a query reads one part for this much until there is a roll-up.
SEGMENT_BYTES = 4 * 2**20


def add(cursor: Cursor, model: Model, kind: str, rows: Table, now: float) -> None:
    rows = dict(rows)
    deadline = int(rows.pop("deadline").max())
    names, codes = versions_of(model, rows["layout"])
    for code, index in rows_by_code(codes) if len(names) > 1 else [(0, slice(None))]:
        _file(cursor, model, names[code], kind, take(rows, index), deadline, int(now), now)


def remove(cursor: Cursor, model: Model, kind: str, rows: Table, now: float) -> None:
    """A row is in the segment whose version, times and rounds enclose its own."""
    rows = take({name: rows[name] for name in ("key", "round", "time", "layout")}, rows["time"].argsort())
    names, codes = versions_of(model, rows["layout"])
    times = rows["time"]
    for segment in held.segments(cursor, model.id, int(times[0]) - DAY, int(times[-1]) + 1):
        if segment.kind != kind or segment.version not in names:
            continue
        within = slice(times.searchsorted(segment.first_time), times.searchsorted(segment.last_time, "right"))
        rounds = rows["round"][within]
        may_hold = (codes[within] == names.index(segment.version)) & (rounds >= segment.first_round)
        if (may_hold := may_hold & (rounds <= segment.last_round)).any():
            stored = _read(cursor, model, [segment])
            gone = _among(_marks(stored), _marks(take(rows, within))[may_hold])
            if gone.any():
                _replace(cursor, model, [segment], take(stored, ~gone), now)


def rewrite(cursor: Cursor, model: Model, segments: Sequence[Segment], now: float) -> None:
    """Merges segments of one version and kind, into the buckets that their rows now belong in."""
    _replace(cursor, model, segments, _read(cursor, model, segments), now)


class Maturity:
    """Splits parts at an exact time, by reading the rows of the segments that lie across it."""

    def __init__(self, cursor: Cursor, model: Model) -> None:
        self._cursor, self._model = cursor, model
        self._near: dict[float, dict[int, Segment]] = {}
        self._summaries: dict[tuple[int, str, float], dict[str, Summary]] = {}

    def before(self, chosen: Sequence[Part], cutoff: float) -> tuple[list[Part], list[Summary]]:
        """The parts whose rows are all earlier than the cutoff, and summaries of the others' earlier rows."""
        whole, cut = [], []
        for part in chosen:
            segment = self._segments_near(cutoff).get(part.segment)
            if segment is None or segment.last_time < cutoff:
                whole += [part] * (part.start < cutoff)
            elif segment.first_time < cutoff:
                key = segment.id, part.slice_column, cutoff
                if key not in self._summaries:
                    rows = _read(self._cursor, self._model, [segment])
                    earlier = take(rows, rows["time"] < cutoff)
                    found = _summaries(self._model, segment.kind, earlier, [part.slice_column])
                    self._summaries[key] = {value: summary for (_, value), summary in found.items()}
                cut.append(self._summaries[key].get(part.slice_value, {}))
        return whole, cut

    def rows_from(self, listed: Sequence[Part], cutoff: float) -> dict[str, int]:
        """By version, how many of the rows are not earlier than the cutoff."""
        counts: Counter[str] = Counter()
        for part in listed:
            if part.kind == kinds.BY_PREDICTION and part.start + part.width > cutoff:
                whole, cut = self.before([part], cutoff)
                earlier = sum(summary["rows"].values for summary in cut if summary)
                counts[part.version] += 0 if whole else part.row_count - int(earlier)
        return counts

    def _segments_near(self, cutoff: float) -> dict[int, Segment]:
        if cutoff not in self._near:
            found = held.segments(self._cursor, self._model.id, int(cutoff) - DAY, int(cutoff) + DAY)
            self._near[cutoff] = {segment.id: segment for segment in found}
        return self._near[cutoff]


def _replace(cursor: Cursor, model: Model, old: Sequence[Segment], rows: Table, now: float) -> None:
    held.delete_segments(cursor, model.id, [segment.id for segment in old])
    if rows:
        deadline, arrived = max(segment.deadline for segment in old), max(segment.arrived for segment in old)
        _file(cursor, model, old[0].version, old[0].kind, rows, deadline, arrived, now)


def _file(
    cursor: Cursor, model: Model, version: str, kind: str, rows: Table, deadline: int, arrived: int, now: float
) -> None:
    for piece in _pieces(rows, now):
        times, rounds, entries = piece["time"], piece["round"], codec.encode(piece)
        spans = float(times.min()), float(times.max()), int(rounds.min()), int(rounds.max())
        start, width = bucket_of(spans[0], now)
        segment = Segment(new_id(), version, kind, start, width, *spans, deadline, arrived, len(entries))
        held.insert_segment(cursor, model.id, segment, entries)
        new = [
            new_part(Series(column, value, version, kind), spans[0], summary, now, segment.id)._replace(arrived=arrived)
            for (column, value), summary in _summaries(model, kind, piece, ["", *model.slice_columns]).items()
        ]
        parts.insert(cursor, model.id, new)


def _pieces(rows: Table, now: float) -> Iterator[Table]:
    """Each within one bucket, of bounded size, and with its ranking groups whole."""
    most = max(SEGMENT_BYTES // row_bytes(rows), 1)
    codes = bucket_codes(rows["time"], now)
    for _, index in [(0, slice(None))] if codes is None else rows_by_code(codes):
        bucket = take(rows, index)
        size = length(bucket)
        if size <= most:
            yield bucket
            continue
        # In order of time and round, so that the pieces' ranges overlap little and a row is quickly found.
        order = np.lexsort([bucket[name] for name in ("group", "round", "time") if name in bucket])
        cuts = np.linspace(0, size, -(-size // most), endpoint=False).astype(np.intp)
        if "group" in bucket:
            starts = run_starts(bucket["group"].take(order))
            cuts = np.unique(starts.take(starts.searchsorted(cuts, "right") - 1))
        yield from (take(bucket, piece) for piece in np.split(order, cuts[1:]))


def _summaries(model: Model, kind: str, table: Table, columns: Sequence[str]) -> dict[tuple[str, str], Summary]:
    found: dict[tuple[str, str], list[Summary]] = defaultdict(list)
    layouts = table["layout"]
    for code, index in rows_by_code(layouts) if layouts.min() < layouts.max() else [(int(layouts[0]), slice(None))]:
        own, layout = take(table, index), layout_at(model, code)
        task = layout.task.among(model.settings.classes)
        labels = own_labels(model, task, own["label"]) if "label" in own else np.zeros(length(own), bool)
        groups = None
        if "group" in own:
            # A scored group is filed in one round, which tells it from one that had its name before that expired.
            groups = number_rows(own["group"], own["round"]) if "label" in own else number_rows(own["group"])
        rows = layout.unpack(model, own["content"], labels, groups)
        if rows.weights is not None and not rows.weights.all():
            counted = rows.weights.nonzero()[0]
            own, rows = take(own, counted), rows.take(counted)
        for column in columns if rows.count else ():
            for value, summary in summaries_of(task, rows, kind, column):
                found[column, value].append(summary)
        if "" in columns and "delay" in own:
            found["", ""].append(_label_timing(own))
    return {key: merge(summaries) for key, summaries in found.items()}


def _label_timing(rows: Table) -> Summary:
    timing: Summary = {"defaulted_rows": Sums(int(rows["defaulted"].sum()))} if "defaulted" in rows else {}
    delays = pick(rows["delay"], (rows["delay"] >= 0).nonzero()[0])
    assert delays is not None
    return timing | {ASIDE: {LABEL_DELAY: Sketch.of(delays.astype(np.float64), None)}} if len(delays) else timing


def _read(cursor: Cursor, model: Model, segments: Sequence[Segment]) -> Table:
    stored = held.segment_entries(cursor, model.id, [segment.id for segment in segments])
    return concat([codec.decode(data) for data in stored])


def _marks(rows: Table) -> Array:
    """Tells a row from one that had its id before the id expired."""
    marks: Array = rows["key"] + rows["round"].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return marks


def _among(values: Array, wanted: Array) -> Array:
    wanted = np.sort(wanted)
    among: Array = wanted.take(wanted.searchsorted(values), mode="clip") == values
    return among
