"""`evalgauge`, on a clock that is off by the seconds in the file that CLOCK_OFFSET_FILE names."""

import os
import time
from functools import partial
from pathlib import Path

from evalgauge_service.cli import main, service


def clock():
    return time.time() + float(Path(os.environ["CLOCK_OFFSET_FILE"]).read_text())


if __name__ == "__main__":
    service.running = partial(service.running, clock=clock)
    main()
