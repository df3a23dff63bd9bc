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
class _Exported:
    """One model's gauges."""

    read_at: float
    memory: RefreshState = field(default_factory=RefreshState)
    windows: ModelWindows | None = None
    wanted: int = 0  # series
    shown: int = 0
    lines: Mapping[str, bytes] = field(default_factory=dict)

    def show(self, windows: ModelWindows | None, most: int) -> None:
        if windows is None:
            self.wanted, self.shown, self.lines = 0, 0, {}
        elif windows is not self.windows or self.shown != min(self.wanted, most):
            samples = samples_of(windows)
            self.wanted, self.shown = len(samples), min(len(samples), most)
            self.lines = lines_by_family(samples[:most] + omissions(windows, self.wanted - self.shown))
        self.windows = windows


class Gauges(Background):
    def __init__(
        self, monitor: Monitor, windows: Mapping[str, float], most_series: int, registry: CollectorRegistry
    ) -> None:
        super().__init__("gauges")
        self._monitor, self._windows, self._most_series = monitor, windows, most_series
        self._models: dict[str, _Exported] = {}
        self._listed_at, self._share = time.monotonic(), most_series
        age = Gauge(
            "evalgauge_gauges_age_seconds", "Time since the oldest gauges were read from the store.", registry=registry
        )
        age.set_function(self._age)
        self._failures = Counter("evalgauge_refresh_failures", "Refreshes of gauges that failed.", registry=registry)

    def text(self) -> bytes:
        """In Prometheus's text format."""
        stale = time.monotonic() - _STALE_SECONDS
        return exposition(model.lines for model in self._models.values() if model.read_at > stale)

    def refresh(self) -> None:
        started, allowance = time.monotonic(), RebuildBudget()
        self._models = {name: self._models.get(name) or _Exported(started) for name in self._monitor.names()}
        self._listed_at = started
        for name, model in self._models.items():
            if self._stopping.is_set():
                return
            read_at, model.memory.budget = time.monotonic(), allowance
            self._refresh_model(name, model)
            model.read_at = read_at
        self._share = _fair_share(sorted(model.wanted for model in self._models.values()), self._most_series)
        for model in self._models.values():
            model.show(model.windows, self._share)

    def _refresh_model(self, name: str, model: _Exported) -> None:
        """A fault in one model must not take the others' gauges."""
        try:
            model.show(self._monitor.windows(name, self._windows, model.memory), self._share)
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


def _fair_share(rising_sizes: Sequence[int], total: int) -> int:
    """The cap per model that fits the total, so that only the largest models lose series."""
    left = total
    for index, size in enumerate(rising_sizes):
        if size > (share := left // (len(rising_sizes) - index)):
            return share
        left -= size
    return total
