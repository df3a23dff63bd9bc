"""The demo's own server: `evalgauge serve` on a folder that is deleted afterwards."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from .commands.serve import serve


@contextmanager
def scratch_server() -> Iterator[tuple[str, str]]:
    """Gives its address, and the URL of its gauges."""
    # The user's variables describe a real server, whose store the demo must not fill.
    env = {name: value for name, value in os.environ.items() if not name.startswith("EVALGAUGE_")}
    with tempfile.TemporaryDirectory(prefix="evalgauge-demo-") as folder:
        log_path = Path(folder, "server.log")
        command = [sys.executable, "-m", "evalgauge_service.cli", "serve", "--data-dir", str(Path(folder, "data"))]
        for option in serve.params:
            if option.name in ("port", "metrics_port") and not _is_free(int(str(option.default))):
                command += [option.opts[0], "0"]
        with log_path.open("w") as log, subprocess.Popen(command, stderr=log, env=env) as process:
            try:
                yield _addresses(process, log_path)
            finally:
                process.terminate()
                # Popen itself does not wait after Ctrl-C.
                process.wait()


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _addresses(process: "subprocess.Popen[bytes]", log_path: Path) -> tuple[str, str]:
    while process.poll() is None:
        for line in log_path.read_text().split("\n")[:-1]:
            if line.startswith("{") and (entry := json.loads(line))["event"] == "serving":
                return entry["address"], entry["metrics"]
        time.sleep(0.05)
    raise click.ClickException(f"the demo's server did not start:\n{log_path.read_text().strip()}")
