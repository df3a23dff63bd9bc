"""Refreshes the gauges in the background, a model at a time, so that a scrape only sends what is ready."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge

from ..background import Background
from ..core.errors import NotFound
from ..monitor import Monitor
from ..monitor.windows.window_cache import RebuildBudget
from ..monitor.windows.window_reports import ModelWindows, RefreshState
from ..store import ModelGone, StoreUnavailable
from .exposition import exposition, lines_by_family
from .samples import omissions, samples_of

_PERIOD, _SHORTEST_PAUSE = 2.0, 0.2
# Past this age a model's gauges are withheld: a gap in a graph is better than an old value that looks new.
_STALE_SECONDS = 60.0

_log = structlog.get_logger()


@dataclass
class _ModelGauges:
    """The lines that are exported for one model, and the reports that they were made from."""

    read_at: float
    state: RefreshState = field(default_factory=RefreshState)
    windows: ModelWindows | None = None
    series_wanted: int = 0
    series_shown: int = 0
    lines: Mapping[str, bytes] = field(default_factory=dict)

    def show(self, windows: ModelWindows | None, most: int) -> None:
        """Exports up to `most` series of these reports, or nothing for None. Unchanged lines are not written again."""
        if windows is None:
            self.series_wanted, self.series_shown, self.lines = 0, 0, {}
        elif windows is not self.windows or self.series_shown != min(self.series_wanted, most):
            samples = samples_of(windows)
            self.series_wanted, self.series_shown = len(samples), min(len(samples), most)
            self.lines = lines_by_family(samples[:most] + omissions(windows, self.series_wanted - self.series_shown))
        self.windows = windows


class Gauges(Background):
    def __init__(
        self, monitor: Monitor, windows: Mapping[str, float], most_series: int, registry: CollectorRegistry
    ) -> None:
        super().__init__("gauges")
        self._monitor, self._windows, self._most_series = monitor, windows, most_series
        self._models: dict[str, _ModelGauges] = {}
        self._listed_at, self._series_per_model = time.monotonic(), most_series
        age = Gauge(
            "evalgauge_gauges_age_seconds", "Time since the oldest gauges were read from the store.", registry=registry
        )
        age.set_function(self._age)
        self._failures = Counter("evalgauge_refresh_failures", "Refreshes of gauges that failed.", registry=registry)

    def text(self) -> bytes:
        """Returns the gauges that are not stale, in Prometheus's text format."""
        stale = time.monotonic() - _STALE_SECONDS
        return exposition(model.lines for model in self._models.values() if model.read_at > stale)

    def refresh(self) -> None:
        started, budget = time.monotonic(), RebuildBudget()
        self._models = {name: self._models.get(name) or _ModelGauges(started) for name in self._monitor.names()}
        self._listed_at = started
        for name, model in self._models.items():
            if self._stopping.is_set():
                return
            read_at, model.state.budget = time.monotonic(), budget
            self._refresh_model(name, model)
            model.read_at = read_at
        self._series_per_model = _fair_cap(
            sorted(model.series_wanted for model in self._models.values()), self._most_series
        )
        for model in self._models.values():
            model.show(model.windows, self._series_per_model)

    def _refresh_model(self, name: str, model: _ModelGauges) -> None:
        """Refreshes one model's gauges. A failure withholds only those, unless the store is away."""
        try:
            model.show(self._monitor.windows(name, self._windows, model.state), self._series_per_model)
        except StoreUnavailable:
            raise
        except Exception as error:
            model.show(None, 0)
            if not isinstance(error, NotFound | ModelGone):
                self._failures.inc()
                _log.exception("gauges failed", model=name)

    def _age(self) -> float:
        return time.monotonic() - min((model.read_at for model in self._models.values()), default=self._listed_at)

    def _run(self) -> None:
        while not self._stopping.is_set():
            due = time.monotonic() + _PERIOD
            try:
                self.refresh()
            except Exception as error:
                for model in self._models.values():
                    model.show(None, 0)
                self._failures.inc()
                _log.warning("gauges are withheld", cause=str(error), exc_info=not isinstance(error, StoreUnavailable))
            self._stopping.wait(max(due - time.monotonic(), _SHORTEST_PAUSE))


def _fair_cap(rising_sizes: Sequence[int], total: int) -> int:
    """Returns the cap on a model's series that fits the total, so that only the largest models lose any."""
    left = total
    for index, size in enumerate(rising_sizes):
        if size > (cap := left // (len(rising_sizes) - index)):
            return cap
        left -= size
    return total
