"""Makes a model's reports for each version and window, and makes again only those whose inputs have changed."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import xxhash

from ...core import cancellation
from ...core.report.objectives import Objective, is_breached, observed
from ...core.report.report import Options, Report
from ...core.summary import codec
from ...store import chunks, inbox, models
from ..buckets import EVER, HOUR, MINUTE, floor
from ..models.model import Model
from ..query.reporting import ReportInputs, inputs_of, report_on
from ..query.selection import Selected, Selection, select, spans_of
from ..query.snapshot import Snapshot
from .slice_windows import SliceWindows, read_slice_windows

_OPTIONS = Options(error_bounds=False)

# By window and objective, where the objective's metric is defined.
Breaches: TypeAlias = dict[tuple[str, Objective], bool]


class ModelWindows(NamedTuple):
    """All that the gauges show of one model. Each dict of reports is by window."""

    model: Model
    last_batches: dict[str, float]  # by version, however long ago
    overall: dict[str, Report]
    versions: dict[str, dict[str, Report]]  # those with rows in some window
    breaches: dict[str, Breaches]  # by version, and under "" for all
    slices: SliceWindows
    set_aside_rows: int  # acknowledged rows that the join could not process


class _Judged(NamedTuple):
    report: Report
    breaches: dict[Objective, bool]


@dataclass
class RefreshState:
    """What the last refresh of a model's gauges worked out."""

    stored: Hashable = None  # changes whenever the gauges may have
    judged: dict[Hashable, _Judged] = field(default_factory=dict)  # by what each was made from
    windows: ModelWindows | None = None


def read_windows(snapshot: Snapshot, windows: Mapping[str, float], state: RefreshState) -> ModelWindows:
    model, cursor = snapshot.model, snapshot.contents.cursor
    version_rows, set_aside = models.versions(cursor, model.id), inbox.rows_set_aside(cursor, model.id)
    stored = _stored(snapshot, windows), tuple(version_rows), set_aside
    if state.windows is not None and state.stored == stored:
        return state.windows

    longest_first = dict(sorted(windows.items(), key=lambda window: -window[1]))
    selections = {name: Selection(window=length, clock="completion") for name, length in longest_first.items()}
    selected = {name: select(snapshot, it, spans_of(snapshot, it)) for name, it in selections.items()}
    since = snapshot.now - max(windows.values())
    active = {
        *next(iter(selected.values())).versions,
        *(it.name for it in version_rows if (it.last_row or -EVER) > since),
    }
    judge = _Judge(snapshot, state.judged)
    judged = {it: judge.version(it, {name: rows.only(it) for name, rows in selected.items()}) for it in sorted(active)}
    is_alone = len(model.versions) == 1 and judged
    judged[""] = next(iter(judged.values())) if is_alone else judge.version("", selected)

    reports, breaches = {}, {}
    for version, by_window in judged.items():
        reports[version] = {name: it.report for name, it in by_window.items()}
        breaches[version] = {(name, goal): it.breaches[goal] for name, it in by_window.items() for goal in it.breaches}
        # The exporter keeps the lines of a version whose reports are the same object.
        earlier = state.windows.versions.get(version) if state.windows else None
        if earlier and all(earlier[name] is report for name, report in reports[version].items()):
            reports[version] = earlier
    overall = reports.pop("")
    slices = read_slice_windows(snapshot, {name: it for name, it in selections.items() if longest_first[name] >= HOUR})
    last_batches = {version.name: version.last_batch for version in version_rows if version.last_batch}
    state.stored, state.judged = stored, judge.judged
    state.windows = ModelWindows(model, last_batches, overall, reports, breaches, slices, set_aside)
    return state.windows


def _stored(snapshot: Snapshot, windows: Mapping[str, float]) -> Hashable:
    """Identifies the model's rows, and where the windows' edges are."""
    contents, model, now = snapshot.contents, snapshot.model, snapshot.now
    # With a default label, rows come of age all the time.
    edges = (now,) if model.settings.default_label else tuple(floor(now - it, MINUTE) for it in (0, *windows.values()))
    unnumbered = [it.id for of_kind in contents.all_segments.values() for it in of_kind if not it.is_numbered]
    unnumbered += [it.id for it in chunks.unnumbered(contents.cursor, model.id)] if contents.chunk_kinds else []
    return model.id, model.revision, edges, contents.progress.seq, frozenset(unnumbered), snapshot.backlog("")


class _Judge:
    """Makes reports and checks objectives, unless that was done on the same inputs in this refresh or the last."""

    def __init__(self, snapshot: Snapshot, earlier: Mapping[Hashable, _Judged]) -> None:
        self._snapshot, self._model, self._earlier = snapshot, snapshot.model, earlier
        self.judged: dict[Hashable, _Judged] = {}

    def version(self, version: str, selected: Mapping[str, Selected]) -> dict[str, _Judged]:
        """Reports on a version, or on all for "". The longest window comes first, and says how late labels are."""
        selection, delay, by_window = Selection(version, clock="completion"), math.nan, {}
        for name, in_window in selected.items():
            cancellation.check()
            inputs = inputs_of(self._snapshot, selection, in_window, delay)
            key = self._model.id, self._model.revision, version, _digest(inputs)
            by_window[name] = self.judged[key] = (
                self.judged.get(key) or self._earlier.get(key) or self._judge(selection, inputs)
            )
            if len(by_window) == 1 and inputs.recorded:
                delay = inputs.recorded.labelling.delay_p90_seconds
        return by_window

    def _judge(self, selection: Selection, inputs: ReportInputs) -> _Judged:
        report, breaches = report_on(self._model, selection, inputs, _OPTIONS), {}
        task = self._model.reported_task(selection.version)
        for objective in self._model.settings.objectives:
            if not math.isnan(shortfall := objective.shortfall(observed(objective, report))):
                breaches[objective] = shortfall > 0 and is_breached(objective, task, inputs.summary)
        return _Judged(report, breaches)


def _digest(inputs: ReportInputs) -> bytes:
    assert inputs.recorded is not None
    labelling, versions = inputs.recorded
    digest = xxhash.xxh3_128(repr((labelling, inputs.without_reference)).encode())
    for summary in (inputs.summary, *(version.outputs for version in versions)):
        digest.update(codec.encode_summary(summary))
    return digest.digest()
