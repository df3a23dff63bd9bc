"""The reports behind the gauges, kept fresh with little work."""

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
from ..query.plan import Chosen, all_summaries, select
from ..query.reporting import report_on
from ..query.selection import Selection
from ..query.snapshot import Snapshot
from .slice_windows import SliceWindows, read_slice_windows
from .window_cache import Allowance, LayeredView, Layers

_OPTIONS = Options(error_bounds=False)

# By window and objective, where the objective's metric is defined.
Breaches: TypeAlias = dict[tuple[str, Objective], bool]


class ModelWindows(NamedTuple):
    """Reports are by window."""

    model: Model
    last_batches: dict[str, float]  # by version, however long ago
    overall: dict[str, Report]
    versions: dict[str, dict[str, Report]]  # those with rows in some window
    breaches: dict[str, Breaches]  # by version, and under "" for all
    slices: SliceWindows


class _Judged(NamedTuple):
    inputs: object
    reports: dict[str, Report]
    breaches: Breaches


@dataclass
class Memory:
    """What one model's last refresh worked out. Whatever the next does not use is dropped."""

    allowance: Allowance = field(default_factory=Allowance)
    layers: Layers = field(default_factory=Layers)
    versions: dict[str, _Judged] = field(default_factory=dict)
    inputs: object = None
    windows: ModelWindows | None = None


def read_windows(
    cursor: Cursor, model: Model, now: float, windows: Mapping[str, float], references: References, memory: Memory
) -> ModelWindows:
    if memory.windows is None or memory.windows.model.id != model.id:
        memory.layers = Layers()
    view = LayeredView(cursor, model, now, references, memory.layers, memory.allowance)
    longest_first = dict(sorted(windows.items(), key=lambda window: -window[1]))
    selections = {name: Selection(window=length, clock="completion") for name, length in longest_first.items()}
    longest = select(view, next(iter(selections.values())))
    version_rows = models.versions(cursor, model.id)
    last_batches = {version.name: version.last_batch for version in version_rows if version.last_batch}

    inputs = _inputs(view, "", longest, windows)
    if memory.windows is not None and memory.inputs == inputs:
        if last_batches != memory.windows.last_batches:
            memory.windows = memory.windows._replace(last_batches=last_batches)
        return memory.windows

    chosen = {name: select(view, it) if index else longest for index, (name, it) in enumerate(selections.items())}
    since = now - max(windows.values())
    active = {*longest.named, *(version.name for version in version_rows if (version.last_row or -EVER) > since)}
    versions = {}
    for version in sorted(active):
        own_inputs, judged = _inputs(view, version, longest.only(version), windows), memory.versions.get(version)
        if judged is None or judged.inputs != own_inputs:
            judged = _judged(view, version, {name: it.only(version) for name, it in chosen.items()}, own_inputs)
        versions[version] = judged
    is_alone = len(model.versions) == 1 and versions
    overall = next(iter(versions.values())) if is_alone else _judged(view, "", chosen, inputs)
    slices = read_slice_windows(view, {name: it for name, it in selections.items() if longest_first[name] >= HOUR})
    view.forget()
    reports = {version: it.reports for version, it in versions.items()}
    breaches = {version: it.breaches for version, it in (versions | {"": overall}).items()}
    memory.versions, memory.inputs = versions, inputs
    memory.windows = ModelWindows(model, last_batches, overall.reports, reports, breaches, slices)
    return memory.windows


def _inputs(view: Snapshot, version: str, longest: Chosen, windows: Mapping[str, float]) -> object:
    """While these are the same, so are the reports."""
    model, now = view.model, view.now
    # With a default label, rows come of age all the time.
    moments = now if model.settings.default_label else tuple(floor(now - it, MINUTE) for it in (0, *windows.values()))
    return model.id, model.revision, moments, longest.versions, view.backlog(version)


def _judged(view: Snapshot, version: str, chosen: Mapping[str, Chosen], inputs: object) -> _Judged:
    """The longest window comes first, and tells the others how late labels are."""
    reports: dict[str, Report] = {}
    breaches: Breaches = {}
    delay = math.nan
    task = view.model.reported_task(version)
    for name, in_window in chosen.items():
        selection = Selection(version, clock="completion")
        report = reports[name] = report_on(view, selection, in_window, _OPTIONS, key=name, expected_delay=delay)
        if len(reports) == 1 and report.labelling:
            delay = report.labelling.delay_p90_seconds
        for objective in view.model.settings.objectives:
            if not math.isnan(shortfall := objective.shortfall(observed(objective, report))):
                breached = shortfall > 0 and is_breached(
                    objective, task, all_summaries(view, in_window, name, with_outputs=False)[0]
                )
                breaches[name, objective] = breached
    return _Judged(inputs, reports, breaches)
