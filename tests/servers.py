"""A real `evalgauge serve` process on loopback."""

import json
import signal
import subprocess
import sys
import time
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

import evalgauge as eg

COMMAND = [sys.executable, "-m", "evalgauge_service.cli"]


def eventually(check, seconds=20):
    """Returns the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


class Server:
    """It takes free ports when it first starts, and keeps them and its folder when it starts again."""

    def __init__(self, folder, *options, command=COMMAND, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.data_dir, self.log_path = folder / "data", folder / "server.log"
        self.options, self.command, self.env = list(options), command, env
        self.port = self.metrics_port = 0
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    @property
    def metrics_url(self):
        return f"http://127.0.0.1:{self.metrics_port}/metrics"

    def start(self):
        ports = ["--port", str(self.port), "--metrics-port", str(self.metrics_port)]
        with self.log_path.open("w") as log:
            arguments = [*self.command, "serve", *ports, "--data-dir", str(self.data_dir), *self.options]
            self.process = subprocess.Popen(arguments, stderr=log, stdin=subprocess.DEVNULL, env=self.env)

        def serving():
            assert self.process.poll() is None, self.log_path.read_text()
            return next((entry for entry in self.log() if entry["event"] == "serving"), None)

        entry = eventually(serving, 60)
        self.port = int(entry["address"].rpartition(":")[2])
        self.metrics_port = int(entry["metrics"].rpartition(":")[2].removesuffix("/metrics"))
        return self

    def stop(self):
        """Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def client(self, **options):
        return eg.Client(self.address, **options)

    def log(self):
        lines = self.log_path.read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]

    def scrape(self):
        with urllib.request.urlopen(self.metrics_url, timeout=30) as response:
            return response.read().decode()

    def samples(self, name=None, **labels):
        """Those of one family, or of all, that have these labels."""
        return [
            sample
            for family in text_string_to_metric_families(self.scrape())
            for sample in family.samples
            if name in (None, sample.name) and labels.items() <= sample.labels.items()
        ]

    def gauge(self, name, **labels):
        """None if it is absent."""
        found = self.samples(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None
