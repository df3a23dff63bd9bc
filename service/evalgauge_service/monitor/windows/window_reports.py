"""Makes a model's reports for each version and window, and makes again only those whose inputs have changed."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import xxhash

from ...core import cancellation
from ...core.report.many import make_reports
from ...core.report.objectives import Objective, is_breached, observed
from ...core.report.report import Report
from ...core.summary import codec
from ...store import chunks, inbox, models
from ..buckets import EVER, HOUR, MINUTE, floor
from ..models.model import Model
from ..query.reporting import ReportInputs, explain_gaps, inputs_of
from ..query.selection import Selected, Selection, select, spans_of
from ..query.snapshot import Snapshot
from .slice_windows import SliceWindows, read_slice_windows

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


class _Key(NamedTuple):
    """Identifies all that a report is made from."""

    model_id: int
    revision: int
    version: str
    digest: bytes


class _Judged(NamedTuple):
    report: Report
    breaches: dict[Objective, bool]


@dataclass
class RefreshState:
    """What the last refresh of a model's gauges worked out."""

    stored: Hashable = None  # changes whenever the gauges may have
    judged: dict[_Key, _Judged] = field(default_factory=dict)
    windows: ModelWindows | None = None


def read_windows(
    snapshot: Snapshot, windows: Mapping[str, float], state: RefreshState, most_slices: int
) -> ModelWindows:
    model, cursor = snapshot.model, snapshot.contents.cursor
    version_rows, set_aside = models.versions(cursor, model.id), inbox.rows_set_aside(cursor, model.id)
    stored = _stored(snapshot, windows), tuple(version_rows), set_aside, most_slices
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
    # A model's only version has the same reports as all its versions together.
    is_alone = len(model.versions) == 1 and active
    keys, inputs = defaultdict[str, dict[str, _Key]](dict), {}
    for version in sorted(active) if is_alone else [*sorted(active), ""]:
        for name, in_window in _inputs_by_window(snapshot, version, selected).items():
            keys[version][name] = _Key(model.id, model.revision, version, _digest(in_window))
            inputs[keys[version][name]] = in_window
    if is_alone:
        keys[""] = keys[min(active)]
    judged = _judge(snapshot, inputs, state.judged)

    reports, breaches = {}, {}
    for version, of_version in keys.items():
        by_window = {name: judged[key] for name, key in of_version.items()}
        reports[version] = {name: it.report for name, it in by_window.items()}
        breaches[version] = {(name, goal): it.breaches[goal] for name, it in by_window.items() for goal in it.breaches}
        # The exporter keeps the lines of a version whose reports are the same object.
        earlier = state.windows.versions.get(version) if state.windows else None
        if earlier and all(earlier[name] is report for name, report in reports[version].items()):
            reports[version] = earlier
    overall = reports.pop("")
    slices = read_slice_windows(
        snapshot, {name: it for name, it in selections.items() if longest_first[name] >= HOUR}, most_slices
    )
    last_batches = {version.name: version.last_batch for version in version_rows if version.last_batch}
    state.stored, state.judged = stored, judged
    state.windows = ModelWindows(model, last_batches, overall, reports, breaches, slices, set_aside)
    return state.windows


def _stored(snapshot: Snapshot, windows: Mapping[str, float]) -> Hashable:
    """Identifies the model's rows, and where the windows' edges are."""
    contents, model, now = snapshot.contents, snapshot.model, snapshot.now
    edges = tuple(floor(now - it, MINUTE) for it in (0, *windows.values()))
    if default := model.settings.default_label:
        # Rows come of age all the time. Beside a delay of hours, it is enough to take them in once a minute.
        edges += (floor(now - default.after, MINUTE if default.after >= HOUR else 1),)
    unnumbered = [it.id for of_kind in contents.all_segments.values() for it in of_kind if not it.is_numbered]
    unnumbered += [it.id for it in chunks.unnumbered(contents.cursor, model.id)] if contents.chunk_kinds else []
    return model.id, model.revision, edges, contents.progress.seq, frozenset(unnumbered), snapshot.backlog("")


def _judge(
    snapshot: Snapshot, inputs: Mapping[_Key, ReportInputs], earlier: Mapping[_Key, _Judged]
) -> dict[_Key, _Judged]:
    """Makes reports and checks objectives, unless the last refresh did so on the same inputs."""
    model, judged, by_task = snapshot.model, {key: earlier[key] for key in inputs if key in earlier}, defaultdict(list)
    for key in inputs.keys() - judged.keys():
        by_task[model.reported_task(key.version)].append(key)
    for task, keys in by_task.items():
        reports = make_reports(task, [inputs[key][:2] for key in keys], model.settings.muted)
        for key, report in zip(keys, reports, strict=True):
            cancellation.check()
            explain_gaps(report, model, Selection(key.version), inputs[key].without_reference)
            judged[key] = _Judged(report, {})
            for objective in model.settings.objectives:
                if not math.isnan(shortfall := objective.shortfall(observed(objective, report))):
                    judged[key].breaches[objective] = shortfall > 0 and is_breached(
                        objective, task, inputs[key].summary
                    )
    return judged


def _inputs_by_window(snapshot: Snapshot, version: str, selected: Mapping[str, Selected]) -> dict[str, ReportInputs]:
    """The version "" stands for all. The longest window comes first, and tells the others how late labels are."""
    selection, delay, by_window = Selection(version, clock="completion"), math.nan, {}
    for name, in_window in selected.items():
        cancellation.check()
        inputs = by_window[name] = inputs_of(
            snapshot, selection, in_window.only(version) if version else in_window, delay
        )
        if len(by_window) == 1 and inputs.recorded:
            delay = inputs.recorded.labelling.delay_p90_seconds
    return by_window


def _digest(inputs: ReportInputs) -> bytes:
    assert inputs.recorded is not None
    labelling, versions = inputs.recorded
    digest = xxhash.xxh3_128(repr((labelling, inputs.without_reference)).encode())
    for summary in (inputs.summary, *(version.outputs for version in versions)):
        digest.update(codec.encode_summary(summary))
    return digest.digest()
