"""Recorded versions against each other."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.analyses.candidates import check_names
from ...core.analyses.comparison import Comparison, compare_apart
from ...core.errors import InvalidInput, NotFound
from ...core.report.report import Options
from ..monitor import Monitor
from .queries import query
from .reporting import unknown_version
from .selection import Selection


def compare_versions(
    monitor: Monitor, model: str, versions: Sequence[str], selection: Selection, options: Options, metric: str
) -> Comparison:
    """All are read from one snapshot."""
    check_names("version", versions)
    if selection.version:
        raise InvalidInput("selection: leave its version empty, and list the versions to compare")
    options = replace(options, for_comparison=True)
    with monitor.view(model, selection) as view:
        for version in versions:
            if problem := unknown_version(view.model, version):
                raise NotFound(problem)
        reports = {version: query(view, replace(selection, version=version), options) for version in versions}
    return compare_apart(reports, metric)
