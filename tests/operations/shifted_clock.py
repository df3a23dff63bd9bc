"""`evalgauge`, on a clock that is off by the seconds in the file that CLOCK_OFFSET_FILE names."""

import os
import time
from functools import partial
from pathlib import Path

from evalgauge_service.cli import main
from evalgauge_service.server import app


def clock():
    return time.time() + float(Path(os.environ["CLOCK_OFFSET_FILE"]).read_text())


if __name__ == "__main__":
    app.running = partial(app.running, clock=clock)
    main()
