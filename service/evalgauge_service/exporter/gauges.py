"""Refreshes each model's gauges on their own, in the background, so that a scrape only sends what is ready."""

import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import structlog
from prometheus_client import CollectorRegistry, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..background import Background
from ..core.cancellation import Abandoned, while_wanted
from ..core.cpu_meter import CpuMeter
from ..core.errors import NotFound
from ..monitor import Monitor
from ..monitor.windows.window_reports import RefreshState
from ..store import ModelGone, StoreUnavailable
from .exposition import exposition
from .model_lines import ModelLines
from .schedule import WORKERS, Schedule, Turn

_LIST_EVERY, _IDLE_PAUSE, _LOG_EVERY = 1.0, 0.1, 10.0
# Past this age a model's gauges are withheld: a gap in a graph is better than an old value that looks new.
_STALE_SECONDS = 60.0

_log = structlog.get_logger()


@dataclass
class _ModelGauges:
    read_at: float  # when the last refresh that succeeded began, or else when the model was first listed
    state: RefreshState = field(default_factory=RefreshState)
    shown: ModelLines | None = None
    series_wanted: float = math.inf  # until it is known, a full share is kept for the model
    next_log: float = 0.0


class Gauges(Background, Collector):
    def __init__(
        self, monitor: Monitor, windows: Mapping[str, float], most_series: int, registry: CollectorRegistry
    ) -> None:
        super().__init__("gauges", WORKERS)
        self._monitor, self._windows, self._most_series = monitor, windows, most_series
        self._models: dict[str, _ModelGauges] = {}  # replaced, never changed, since other threads read it
        self._schedule = Schedule(CpuMeter().is_busy)
        self._listing = threading.Lock()
        self._listed_at = self._next_listing = self._next_log = time.monotonic()
        self._is_store_away = False
        self._failures = Counter("evalgauge_refresh_failures", "Refreshes of gauges that failed.", registry=registry)
        registry.register(self)

    def text(self) -> bytes:
        """Returns the gauges that are not stale, in Prometheus's text format."""
        stale = time.monotonic() - _STALE_SECONDS
        shown = [model.shown for model in self._models.values() if model.read_at > stale]
        return exposition(lines for model in shown if model is not None for lines in model.lines)

    def refresh(self) -> None:
        """Refreshes every model, in this thread."""
        self._list_models()
        for name, model in self._models.items():
            self._refresh_model(name, model)
        # The first models' shares of the series were worked out before the last ones' sizes were known.
        for name, model in self._models.items():
            if model.shown and model.shown.series_shown != min(model.series_wanted, self._share_of(model)):
                self._refresh_model(name, model)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Gives the registry the gauges' ages."""
        now, models = time.monotonic(), self._models
        oldest = min([self._listed_at, *(model.read_at for model in models.values())])
        yield GaugeMetricFamily(
            "evalgauge_gauges_age_seconds", "Time since the oldest gauges were read from the store.", now - oldest
        )
        ages = GaugeMetricFamily(
            "evalgauge_model_gauges_age_seconds", "Time since the model's gauges were read.", labels=["model"]
        )
        for name, model in () if self._is_store_away else models.items():
            ages.add_metric([name], now - model.read_at)
        yield ages

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._list_models_if_due()
            if not self._is_store_away and (turn := self._schedule.start_next()):
                self._take(turn)
            else:
                self._stopping.wait(_IDLE_PAUSE)

    def _take(self, turn: Turn) -> None:
        started, was_stopped = time.thread_time(), False
        try:
            with while_wanted(lambda: not self._stopping.is_set() and self._schedule.may_go_on(turn)):
                if model := self._models.get(turn.name):
                    self._refresh_model(turn.name, model)
        except Abandoned:
            was_stopped = True
        self._schedule.finish(turn, time.thread_time() - started, was_stopped)

    def _list_models_if_due(self) -> None:
        if time.monotonic() < self._next_listing or not self._listing.acquire(blocking=False):
            return
        try:
            self._list_models()
        except Abandoned:
            raise
        except Exception as error:
            self._is_store_away = True
            for model in self._models.values():
                model.shown = None
            self._failures.inc()
            if time.monotonic() >= self._next_log:
                self._next_log = time.monotonic() + _LOG_EVERY
                _log.warning("gauges are withheld", cause=str(error), exc_info=not isinstance(error, StoreUnavailable))
        finally:
            self._next_listing = time.monotonic() + _LIST_EVERY
            self._listing.release()

    def _list_models(self) -> None:
        started = time.monotonic()
        self._models = {name: self._models.get(name) or _ModelGauges(started) for name in self._monitor.names()}
        self._schedule.set_models(self._models)
        self._listed_at, self._is_store_away = started, False

    def _refresh_model(self, name: str, model: _ModelGauges) -> None:
        """A failure withholds only this model's gauges, and their age goes on rising."""
        started = time.monotonic()
        try:
            share = self._share_of(model)
            windows = self._monitor.windows(
                name, self._windows, model.state, ModelLines.slices_that_fit(share, model.shown)
            )
            shown = ModelLines(windows, share, model.shown)
        except Abandoned:
            raise
        except Exception as error:
            model.shown, model.series_wanted = None, 0
            if not isinstance(error, NotFound | ModelGone):
                self._report_failure(name, model, error)
        else:
            model.shown, model.series_wanted, model.read_at = shown, shown.series_wanted, started

    def _report_failure(self, name: str, model: _ModelGauges, error: Exception) -> None:
        self._failures.inc()
        if time.monotonic() >= model.next_log:
            model.next_log = time.monotonic() + _LOG_EVERY
            if isinstance(error, StoreUnavailable):
                _log.warning("gauges are withheld", model=name, cause=str(error))
            else:
                _log.error("gauges failed", model=name, exc_info=error)

    def _share_of(self, model: _ModelGauges) -> int:
        """Returns the most series that a model may have."""
        others = sorted(other.series_wanted for other in self._models.values() if other is not model)
        return _fair_cap(others, self._most_series)


def _fair_cap(rising_sizes: Sequence[float], total: int) -> int:
    """Returns how much of the total one more model may take, if only the largest models are to lose any."""
    left = total
    for index, size in enumerate(rising_sizes):
        if size > (cap := left // (len(rising_sizes) + 1 - index)):
            return cap
        left -= int(size)
    return left
