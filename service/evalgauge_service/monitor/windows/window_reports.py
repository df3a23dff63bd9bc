"""Makes a model's reports for each version and window, and makes again only those whose inputs have changed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from ...core.report.objectives import Objective, is_breached, observed
from ...core.report.report import Options, Report
from ...store import Cursor, models
from ..chunks.buckets import EVER, HOUR, MINUTE, floor
from ..models.model import Model
from ..models.references import References
from ..query.reporting import report_on
from ..query.selection import Selected, Selection, VersionChunks, all_summaries, select
from ..query.snapshot import Snapshot
from .slice_windows import SliceWindows, read_slice_windows
from .window_cache import CachingSnapshot, RebuildBudget, WindowCache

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
    set_aside_rows: int = 0  # acknowledged rows that the join could not process


class _Inputs(NamedTuple):
    """All that a version's reports depend on. While these stay the same, the reports need not be made again."""

    model_id: int
    revision: int
    window_edges: tuple[float, ...]
    chunks: dict[str, VersionChunks]
    backlog: tuple[int, int, int, int]


class _VersionReports(NamedTuple):
    inputs: _Inputs
    reports: dict[str, Report]
    breaches: Breaches


@dataclass
class RefreshState:
    """What the last refresh of a model's gauges worked out. Whatever the next refresh does not use is dropped."""

    budget: RebuildBudget = field(default_factory=RebuildBudget)
    cache: WindowCache = field(default_factory=WindowCache)
    versions: dict[str, _VersionReports] = field(default_factory=dict)
    inputs: _Inputs | None = None
    windows: ModelWindows | None = None


def read_windows(
    cursor: Cursor, model: Model, now: float, windows: Mapping[str, float], references: References, state: RefreshState
) -> ModelWindows:
    if state.windows is None or state.windows.model.id != model.id:
        state.cache = WindowCache()
    snapshot = CachingSnapshot(cursor, model, now, references, state.cache, state.budget)
    longest_first = dict(sorted(windows.items(), key=lambda window: -window[1]))
    selections = {name: Selection(window=length, clock="completion") for name, length in longest_first.items()}
    longest = select(snapshot, next(iter(selections.values())))
    version_rows = models.versions(cursor, model.id)
    last_batches = {version.name: version.last_batch for version in version_rows if version.last_batch}

    inputs = _inputs(snapshot, "", longest, windows)
    if state.windows is not None and state.inputs == inputs:
        if last_batches != state.windows.last_batches:
            state.windows = state.windows._replace(last_batches=last_batches)
        return state.windows

    selected = {name: select(snapshot, it) if index else longest for index, (name, it) in enumerate(selections.items())}
    since = now - max(windows.values())
    active = {*longest.named, *(version.name for version in version_rows if (version.last_row or -EVER) > since)}
    versions = {}
    for version in sorted(active):
        version_inputs, reported = (
            _inputs(snapshot, version, longest.only(version), windows),
            state.versions.get(version),
        )
        if reported is None or reported.inputs != version_inputs:
            reported = _version_reports(
                snapshot, version, {name: it.only(version) for name, it in selected.items()}, version_inputs
            )
        versions[version] = reported
    is_alone = len(model.versions) == 1 and versions
    overall = next(iter(versions.values())) if is_alone else _version_reports(snapshot, "", selected, inputs)
    slices = read_slice_windows(snapshot, {name: it for name, it in selections.items() if longest_first[name] >= HOUR})
    snapshot.evict_unused()
    reports = {version: it.reports for version, it in versions.items()}
    breaches = {version: it.breaches for version, it in (versions | {"": overall}).items()}
    state.versions, state.inputs = versions, inputs
    state.windows = ModelWindows(model, last_batches, overall.reports, reports, breaches, slices)
    return state.windows


def _inputs(snapshot: Snapshot, version: str, longest: Selected, windows: Mapping[str, float]) -> _Inputs:
    model, now = snapshot.model, snapshot.now
    # With a default label, rows come of age all the time.
    edges = (now,) if model.settings.default_label else tuple(floor(now - it, MINUTE) for it in (0, *windows.values()))
    return _Inputs(model.id, model.revision, edges, longest.versions, snapshot.backlog(version))


def _version_reports(
    snapshot: Snapshot, version: str, selected: Mapping[str, Selected], inputs: _Inputs
) -> _VersionReports:
    """Reports on a version, or on all for "".

    The longest window comes first, and tells the others how late labels are.
    """
    reports: dict[str, Report] = {}
    breaches: Breaches = {}
    delay = math.nan
    task = snapshot.model.reported_task(version)
    for name, in_window in selected.items():
        selection = Selection(version, clock="completion")
        report = reports[name] = report_on(snapshot, selection, in_window, _OPTIONS, window=name, expected_delay=delay)
        if len(reports) == 1 and report.labelling:
            delay = report.labelling.delay_p90_seconds
        for objective in snapshot.model.settings.objectives:
            if not math.isnan(shortfall := objective.shortfall(observed(objective, report))):
                breached = shortfall > 0 and is_breached(
                    objective, task, all_summaries(snapshot, in_window, name, with_outputs=False)[0]
                )
                breaches[name, objective] = breached
    return _VersionReports(inputs, reports, breaches)
