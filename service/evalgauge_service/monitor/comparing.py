"""Recorded versions against each other."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.analyses.candidates import check_names
from ..core.analyses.comparison import Comparison, compare_apart
from ..core.errors import InvalidInput, NotFound, listing, quote
from ..core.report import Options
from . import reporting
from .monitor import Monitor
from .selection import Selection


def compare_versions(
    monitor: Monitor, model: str, versions: Sequence[str], selection: Selection, options: Options, metric: str
) -> Comparison:
    """All are read from one snapshot."""
    check_names("version", versions)
    if selection.version:
        raise InvalidInput("selection: leave its version empty, and list the versions to compare")
    with monitor.view(model, selection) as view:
        if unknown := [version for version in versions if version not in view.model.versions]:
            known = listing(sorted(view.model.versions)) or "none"
            raise NotFound(f"model {quote(model)} has no version {quote(unknown[0])}; it has {known}")
        reports = {version: reporting.query(view, replace(selection, version=version), options) for version in versions}
    return compare_apart(reports, metric)
