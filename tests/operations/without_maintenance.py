"""`evalgauge` with no background work, so that only calls can change its store."""

import sys

from evalgauge_service.cli import main
from evalgauge_service.exporter.gauges import Gauges
from evalgauge_service.monitor.maintenance.scheduler import Maintenance

COMMAND = [sys.executable, __file__]

if __name__ == "__main__":
    Maintenance.start = Gauges.start = lambda _: None
    main()
