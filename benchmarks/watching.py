"""Steady traffic, and how long its rows take to show in /metrics."""

import math
import re
import threading
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from tests.servers import Server

Series = tuple[str, str]
"""A model and a version."""

SCRAPE_SECONDS = 0.5
ROWS_GAUGE = re.compile(r'\nevalgauge_rows\{(.*window="7d".*)\} (\S+)')


def rows_shown(metrics: str) -> dict[Series, float]:
    """Each version's rows in the last week."""
    found = ((dict(re.findall(r'(\w+)="([^"]*)"', labels)), value) for labels, value in ROWS_GAUGE.findall(metrics))
    return {(labels["model"], labels["version"]): float(value) for labels, value in found}


class GaugeWatch:
    """The age of a version's gauges is that of the oldest acknowledged batch that they do not count yet.

    So it does not rest on what the server says of itself. No row may leave the week's window while it watches.
    """

    def __init__(self, server: Server) -> None:
        self._server = server
        self._totals: dict[Series, list[int]] = defaultdict(list)
        self._times: dict[Series, list[float]] = defaultdict(list)
        self._lock = threading.Lock()
        self._seen: set[Series] = set()
        self.ages: list[float] = []
        """The oldest version's, at each scrape."""
        self.scrape_seconds: list[float] = []
        self.scrapes_with_gaps = 0
        """Those that lacked a watched version that an earlier one had."""

    def acknowledge(self, series: Series, rows: int) -> None:
        with self._lock:
            totals = self._totals[series]
            totals.append(rows + (totals[-1] if totals else 0))
            self._times[series].append(time.monotonic())

    def scrape(self) -> int:
        """Returns the number of versions whose gauges count every acknowledged row."""
        started = time.monotonic()
        metrics = self._server.scrape()
        now, shown = time.monotonic(), rows_shown(metrics)
        self.scrape_seconds.append(now - started)
        self.scrapes_with_gaps += not self._seen <= shown.keys()
        with self._lock:
            self._seen |= shown.keys() & self._totals.keys()
            counted = {series: bisect_right(totals, shown.get(series, 0)) for series, totals in self._totals.items()}
            uncounted = [times[counted[it]] for it, times in self._times.items() if counted[it] < len(times)]
        self.ages.append(now - min([now, *uncounted]))
        return len(counted) - len(uncounted)

    def watch_while(self, goes_on: Callable[[], bool]) -> None:
        """Forgets the figures of earlier scrapes."""
        self.ages, self.scrape_seconds = [], []
        while goes_on():
            self.scrape()
            time.sleep(SCRAPE_SECONDS)

    def watch_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.watch_while(lambda: time.monotonic() < end)


@contextmanager
def steadily(call: Callable[[int], None], per_second: float, callers: int = 1) -> Iterator[list[float]]:
    """Calls with 0, 1, 2 and so on, and yields the list of latencies.

    A latency runs from when the call was due, so that a stall counts against every call that it held up. The calls
    that are overdue when the block ends are still made.
    """
    stopping, latencies, errors, started = threading.Event(), [], [], time.monotonic()
    ended = math.inf

    def run(caller: int) -> None:
        try:
            for number in count(caller, callers):
                due = started + number / per_second
                if stopping.wait(max(due - time.monotonic(), 0)) and due > ended:
                    return
                call(number)
                latencies.append(time.monotonic() - due)
        except Exception as error:
            errors.append(error)

    threads = [threading.Thread(target=run, args=(caller,)) for caller in range(callers)]
    for thread in threads:
        thread.start()
    try:
        yield latencies
    finally:
        ended = time.monotonic()
        stopping.set()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
