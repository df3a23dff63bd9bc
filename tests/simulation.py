"""The whole service in process, on a clock that the test moves."""

from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

import evalgauge as eg
from evalgauge_service.exporter.gauges import Gauges
from evalgauge_service.monitor import Monitor
from evalgauge_service.monitor.memory_cache import MemoryCache

MINUTE, HOUR, DAY = 60, 3_600, 86_400
MIDNIGHT = 20_000 * DAY
WINDOWS = {"5m": 5 * MINUTE, "1h": HOUR, "24h": DAY, "7d": 7 * DAY}


class Simulation:
    """Nothing runs in the background: maintenance and gauges happen when they are asked for."""

    def __init__(self, database, most_series=200_000, **options):
        self.now = MIDNIGHT + 30.0
        self.monitor = Monitor(database, lambda: self.now, **options)
        self.client = eg.Client.local()
        self.client._transport._service.monitor = lambda: self.monitor
        self._gauges = Gauges(self.monitor, WINDOWS, most_series, CollectorRegistry())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.monitor.close()

    def wait(self, seconds):
        self.now += seconds

    def maintain(self):
        self.monitor.maintenance.run_all()

    def forget_summaries(self):
        """The next query reads the store, as after a restart."""
        self.monitor._summaries = MemoryCache(2**27)

    def gauges(self, **labels):
        """Refreshes them, and gives the values of those with these labels by their name after "evalgauge_"."""
        return {sample.name.removeprefix("evalgauge_"): sample.value for sample in self.samples(**labels)}

    def samples(self, **labels):
        self._gauges.refresh()
        families = text_string_to_metric_families(self._gauges.text().decode())
        return [sample for family in families for sample in family.samples if labels.items() <= sample.labels.items()]

    def count(self, table):
        with self.monitor.database.read() as cursor:
            return cursor.rows(f"SELECT count(*) FROM {table}")[0][0]
