"""Writes one model's lines, up to a number of series. Those of reports that have not changed are kept from before."""

import weakref
from collections.abc import Callable, Collection, Iterable
from functools import partial
from math import isfinite
from typing import NamedTuple

from ..monitor.windows.window_reports import ModelWindows
from . import samples
from .exposition import Lines, Sample, label, lines_of

_SERIES_PER_SLICE = 16.0  # until some have been counted


class _Part(NamedTuple):
    sources: list[weakref.ref[object]]  # weak, so that only the lines take memory
    series_wanted: int
    series_shown: int
    lines: Lines

    def is_made_from(self, sources: Collection[object]) -> bool:
        return [id(source()) for source in self.sources] == [id(source) for source in sources]


class ModelLines:
    """A limit keeps the model's own series first, then the newest versions', then classes' and slices'."""

    def __init__(self, windows: ModelWindows, most_series: int, before: "ModelLines | None" = None) -> None:
        self.series_wanted = self.series_shown = 0
        self._most_series = most_series
        self._parts: dict[tuple[str, str], _Part] = {}
        add_part = partial(self._add_part, before._parts if before else {})

        model = label("model", windows.model.name)
        newest_first = sorted(windows.versions, key=lambda version: -windows.last_batches.get(version, 0))
        versions = {version: f"{model},{label('version', version)}" for version in newest_first}
        # These few can change while the reports do not, so they are written every time.
        loose = self._fitting(samples.of_model(model, windows))
        overall = samples.of_reports("model_", model, windows.overall)
        add_part(("overall", ""), windows.overall.values(), partial(_first_defined, overall))
        for version, labels in versions.items():
            loose += self._fitting(samples.of_version(labels, windows, version))
            reports = windows.versions[version]
            of_reports = samples.of_reports("", labels, reports)
            add_part(("version", version), reports.values(), partial(_first_defined, of_reports))
        for version, labels in versions.items():
            reports = windows.versions[version]
            of_classes = samples.of_classes(labels, reports)
            add_part(("classes", version), reports.values(), partial(_first_defined, of_classes))
        self._other_series, self._series_per_slice = self.series_wanted, _SERIES_PER_SLICE
        if (slices := windows.slices).labels:
            add_part(("slices", ""), [slices.rows, *slices.metrics.values()], partial(samples.of_slices, model, slices))
            self._series_per_slice = (self.series_wanted - self._other_series) / len(slices.labels)
        self.series_wanted += round(slices.unmeasured * self._series_per_slice)
        loose += samples.omissions(model, windows, self.series_wanted - self.series_shown)
        self.lines = [lines_of(loose), *(part.lines for part in self._parts.values())]

    @staticmethod
    def slices_that_fit(most_series: int, before: "ModelLines | None") -> int:
        """Returns how many slices are worth measuring. It is a power of two, so that it seldom changes."""
        other_series, each = (before._other_series, before._series_per_slice) if before else (0, _SERIES_PER_SLICE)
        return 1 << int((most_series - other_series) / each).bit_length() if most_series > other_series else 0

    def _fitting(self, wanted: Iterable[Sample]) -> list[Sample]:
        shown, count = _first_defined(wanted, self._most_series - self.series_shown)
        self.series_wanted += count
        self.series_shown += len(shown)
        return shown

    def _add_part(
        self,
        before: dict[tuple[str, str], _Part],
        key: tuple[str, str],
        sources: Collection[object],
        first_samples: Callable[[int], tuple[list[Sample], int]],
    ) -> None:
        room, part = self._most_series - self.series_shown, before.get(key)
        if part is None or not part.is_made_from(sources) or part.series_shown != min(part.series_wanted, room):
            shown, count = first_samples(room)
            part = _Part([weakref.ref(source) for source in sources], count, len(shown), lines_of(shown))
        self._parts[key] = part
        self.series_wanted += part.series_wanted
        self.series_shown += part.series_shown


def _first_defined(wanted: Iterable[Sample], most: int) -> tuple[list[Sample], int]:
    """Returns the first samples whose value is defined, and how many there are in all."""
    defined = [sample for sample in wanted if isfinite(sample[2])]
    return defined[:most], len(defined)
