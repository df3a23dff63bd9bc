"""Refreshes the gauges in the background, so that a scrape only sends what is ready."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..core.errors import NotFound
from ..monitor import Monitor
from ..monitor.windows import Memory, ModelWindows
from ..store import ModelGone, StoreUnavailable
from .families import FAMILIES
from .samples import Sample, samples_of

_PAUSE = 2.0
# Past this age the gauges are withheld: a gap in a graph is better than an old value that looks new.
_STALE_SECONDS = 60.0

_log = structlog.get_logger()


class _Snapshot(Collector):
    def __init__(self, samples: Sequence[Sequence[Sample]]) -> None:
        self._samples = samples

    def collect(self) -> Iterator[GaugeMetricFamily]:
        by_family = defaultdict(list)
        for of_model in self._samples:
            for name, labels, value in of_model:
                by_family[name].append((labels, value))
        for name, samples in by_family.items():
            family = GaugeMetricFamily(f"evalgauge_{name}", FAMILIES[name].meaning, labels=FAMILIES[name].labels)
            for labels, value in samples:
                family.add_metric(labels, value)
            yield family


class Gauges:
    def __init__(
        self, monitor: Monitor, windows: Mapping[str, float], most_series: int, registry: CollectorRegistry
    ) -> None:
        self._monitor, self._windows, self._most_series = monitor, windows, most_series
        self._memories: dict[str, Memory] = {}
        self._text, self._read_at = b"", time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="evalgauge-gauges", daemon=True)
        age = Gauge(
            "evalgauge_gauges_age_seconds", "Time since the gauges were read from the store.", registry=registry
        )
        age.set_function(lambda: time.monotonic() - self._read_at)
        self._failures = Counter("evalgauge_refresh_failures", "Refreshes of gauges that failed.", registry=registry)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def text(self) -> bytes:
        """In Prometheus's text format."""
        return self._text if time.monotonic() - self._read_at < _STALE_SECONDS else b""

    def refresh(self) -> None:
        started = time.monotonic()
        self._memories = {name: self._memories.get(name) or Memory() for name in self._monitor.names()}
        found = [windows for name in self._memories if not self._stopping.is_set() and (windows := self._read(name))]
        samples = [samples_of(windows, self._most_series) for windows in found]
        if sum(map(len, samples)) > self._most_series:
            share = _fair_share(sorted(map(len, samples)), self._most_series)
            samples = [samples_of(windows, share) for windows in found]
        self._text, self._read_at = generate_latest(_Snapshot(samples)), started

    def _read(self, name: str) -> ModelWindows | None:
        """A fault in one model must not take the others' gauges."""
        try:
            return self._monitor.windows(name, self._windows, self._memories[name])
        except (NotFound, ModelGone):
            return None
        except StoreUnavailable:
            raise
        except Exception:
            self._failures.inc()
            _log.exception("gauges failed", model=name)
            return None

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                self.refresh()
            except Exception as error:
                self._text = b""
                self._failures.inc()
                _log.warning("gauges are withheld", cause=str(error), exc_info=not isinstance(error, StoreUnavailable))
            self._stopping.wait(_PAUSE)


def _fair_share(rising_sizes: Sequence[int], total: int) -> int:
    """The cap per model that fits the total, so that only the largest models lose series."""
    for index, size in enumerate(rising_sizes):
        if size > (share := total // (len(rising_sizes) - index)):
            return share
        total -= size
    return rising_sizes[-1]
