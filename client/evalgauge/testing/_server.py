"""A server that lasts as long as a `with` block."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from evalgauge.errors import Error

_START_SECONDS = 120


class Server(NamedTuple):
    address: str
    metrics_url: str


@contextmanager
def throwaway_server(*options: str) -> Iterator[Server]:
    """Runs `evalgauge serve` with these options, on free loopback ports and a folder that is deleted afterwards."""
    # The user's variables describe a real server, whose store must not be filled.
    env = {name: value for name, value in os.environ.items() if not name.startswith("EVALGAUGE_")}
    with tempfile.TemporaryDirectory(prefix="evalgauge-") as folder:
        log_path = Path(folder, "server.log")
        command = [sys.executable, "-m", "evalgauge_service.cli", "serve", "--data-dir", str(Path(folder, "data"))]
        command += ["--port", "0", "--metrics-port", "0", *options]
        with log_path.open("w") as log, subprocess.Popen(command, stderr=log, env=env) as process:
            try:
                yield _once_serving(process, log_path)
            finally:
                process.terminate()
                # Popen itself does not wait after Ctrl-C.
                process.wait()


def _once_serving(process: "subprocess.Popen[bytes]", log_path: Path) -> Server:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        for line in log_path.read_text().split("\n")[:-1]:
            if line.startswith("{") and (entry := json.loads(line))["event"] == "serving":
                return Server(entry["address"], entry["metrics"])
        time.sleep(0.05)
    raise Error(f"The server did not start:\n{log_path.read_text().strip()}")
