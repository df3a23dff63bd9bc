"""The reports behind the gauges, kept fresh with little work."""

import math
import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.report import Options, Report, make_report
from ..core.summary import Summary, fold, merge
from ..store import Cursor, models, parts
from ..store.parts import Part
from .buckets import EVER, HOUR, MINUTE, floor
from .filing import points_for
from .model import NO_VERSION, Model
from .references import References
from .reporting import Chosen, grouped, report_on, select, slice_summaries
from .selection import Selection, labelled_span
from .view import View

SLICE_VALUES_SHOWN = 50
_LOOSE_PARTS = 12


class ModelWindows(NamedTuple):
    """Reports are by window."""

    model: Model
    last_batches: dict[str, float]  # by version, however long ago
    overall: dict[str, Report]
    versions: dict[str, dict[str, Report]]  # those with rows in some window
    slices: dict[tuple[str, str], dict[str, Report]]  # by column and value
    slice_values_omitted: int


class _Merged(NamedTuple):
    members: frozenset[int]
    summary: Summary


@dataclass
class Memory:
    """What one model's last refresh worked out. Whatever the next does not use is dropped."""

    merged: dict[Hashable, _Merged] = field(default_factory=dict)
    inputs: Hashable = None
    windows: ModelWindows | None = None


class _RememberingView(View):
    """A window is merged as three layers, from the slowest to change to the fastest."""

    def __init__(self, cursor: Cursor, model: Model, now: float, references: References, memory: Memory) -> None:
        super().__init__(cursor, model, now, references)
        self._earlier = memory.merged
        self.merged: dict[Hashable, _Merged] = {}
        self._open: dict[frozenset[int], Summary] = {}
        self._whole: dict[frozenset[int], Summary] = {}

    def _merged(self, chosen: Sequence[Part], key: Hashable) -> Summary:
        ids = _ids(chosen)
        if ids in self._whole:
            return self._whole[ids]
        # The bucket that has just ended is still being compacted.
        ended = grouped(chosen, lambda part: part.start + part.width <= self.now - 15)
        layers = [self._closed(ended[True], key)] if True in ended else []
        if False in ended:
            if (open_ids := _ids(ended[False])) not in self._open:
                self._open[open_ids] = fold(super()._merged(ended[False], key), points_for(chosen[0].slice_column))
            layers.append(self._open[open_ids])
        self._whole[ids] = merge(layers)
        return self._whole[ids]

    def _closed(self, chosen: list[Part], key: Hashable) -> Summary:
        ids, points = _ids(chosen), points_for(chosen[0].slice_column)
        closed, core = self._earlier.get((key, "closed")), self._earlier.get((key, "core"))
        if closed is None or closed.members != ids:
            # Cores are made again at different times, so that the work is spread out.
            slack = _LOOSE_PARTS + zlib.crc32(repr((self.model.id, key)).encode()) % _LOOSE_PARTS
            if core is None or not core.members <= ids or len(ids - core.members) > slack:
                # The oldest buckets are about to leave the window, and would take the core with them.
                first = min(chosen, key=lambda part: part.start)
                leaving = first.start + (slack * MINUTE // 2 if first.width == MINUTE else 1)
                staying = [part for part in chosen if part.start >= leaving] if len(chosen) > slack else []
                core = _Merged(_ids(staying), fold(super()._merged(staying, key), points) if staying else {})
            loose = [part for part in chosen if part.id not in core.members]
            layers = [core.summary, super()._merged(loose, key) if loose else {}]
            closed = _Merged(ids, fold(merge(layers), points))
        self.merged[key, "closed"] = closed
        if core is not None:
            self.merged[key, "core"] = core
        return closed.summary


def read_windows(
    cursor: Cursor, model: Model, now: float, windows: Mapping[str, float], references: References, memory: Memory
) -> ModelWindows:
    view = _RememberingView(cursor, model, now, references, memory)
    longest_first = dict(sorted(windows.items(), key=lambda window: -window[1]))
    selections = {name: Selection(window=length, clock="completion") for name, length in longest_first.items()}
    chosen = {name: select(view, selection) for name, selection in selections.items()}
    longest = next(iter(chosen.values()))
    version_rows = models.versions(cursor, model.id)
    last_batches = {version.name: version.last_batch for version in version_rows if version.last_batch}

    # With a default label, rows come of age all the time.
    moment = now if model.settings.default_label else floor(now, MINUTE)
    inputs = model.id, model.revision, moment, _ids(longest.labelled + longest.predicted), view.backlog("")
    if memory.windows is not None and memory.inputs == inputs:
        return memory.windows._replace(last_batches=last_batches)

    since = now - max(windows.values())
    active = {part.version for part in longest.labelled + longest.predicted} - {NO_VERSION}
    active |= {version.name for version in version_rows if (version.last_row or -EVER) > since}
    by_version = {
        name: [grouped(found, lambda part: part.version) for found in both[:2]] for name, both in chosen.items()
    }

    def own(name: str, version: str) -> Chosen:
        labelled, predicted = by_version[name]
        return Chosen(
            labelled.get(version, []) + labelled.get(NO_VERSION, []), predicted.get(version, []), chosen[name].span
        )

    versions = {
        version: _reports(view, version, {name: own(name, version) for name in chosen}) for version in sorted(active)
    }
    overall = _reports(view, "", chosen) if len(model.versions) != 1 or not versions else next(iter(versions.values()))
    slices, omitted = _slice_reports(view, {name: it for name, it in selections.items() if longest_first[name] >= HOUR})
    memory.merged, memory.inputs = view.merged, inputs
    memory.windows = ModelWindows(model, last_batches, overall, versions, slices, omitted)
    return memory.windows


def _reports(view: View, version: str, chosen: Mapping[str, Chosen]) -> dict[str, Report]:
    """The longest window comes first, and tells the others how late labels are."""
    reports: dict[str, Report] = {}
    delay = math.nan
    for name, in_window in chosen.items():
        selection = Selection(version, clock="completion")
        reports[name] = report_on(view, selection, in_window, Options(), key=name, expected_delay=delay)
        if len(reports) == 1 and (labelling := reports[name].labelling):
            delay = labelling.delay_p90_seconds
    return reports


def _slice_reports(
    view: View, selections: Mapping[str, Selection]
) -> tuple[dict[tuple[str, str], dict[str, Report]], int]:
    reports: dict[tuple[str, str], dict[str, Report]] = {}
    omitted = 0
    for column in view.model.slice_columns if selections else ():
        start = labelled_span(view.model, next(iter(selections.values())), view.now, column).start
        values = parts.largest_values(view.cursor, view.model.id, column, start)
        omitted += len(values[SLICE_VALUES_SHOWN:])
        values = values[:SLICE_VALUES_SHOWN]
        for name, selection in selections.items():
            summaries, _ = slice_summaries(view, selection, column, values, key=name)
            for value in values:
                report = make_report(view.model.shared_task, summaries.get(value, {}), Options())
                reports.setdefault((column, value), {})[name] = report
    return reports, omitted


def _ids(chosen: Sequence[Part]) -> frozenset[int]:
    return frozenset(part.id for part in chosen)
