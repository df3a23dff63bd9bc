"""A real Prometheus on loopback."""

import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from .programs import require_program
from .servers import eventually


class Prometheus:
    """Scrapes `targets`, such as "127.0.0.1:9464", and evaluates `rule_files`, each once a second.

    `scrape_options` go into the job's configuration as they are.
    """

    def __init__(self, folder, targets, rule_files=(), job="evalgauge", **scrape_options):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.targets, self.job = folder, list(targets), job
        self.configuration = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [{"job_name": job, "static_configs": [{"targets": self.targets}], **scrape_options}],
        }
        self.process = self.url = None

    def __enter__(self):
        """Returns when every target has been tried once."""
        path, log_path = self.folder / "prometheus.yml", self.folder / "prometheus.log"
        path.write_text(json.dumps(self.configuration))
        options = [f"--config.file={path}", f"--storage.tsdb.path={self.folder / 'tsdb'}"]
        with log_path.open("w") as log:
            command = [require_program("prometheus"), *options, "--web.listen-address=127.0.0.1:0"]
            self.process = subprocess.Popen(command, stderr=log, stdin=subprocess.DEVNULL)

        def address():
            log = log_path.read_text()
            assert self.process.poll() is None, log
            return "Server is ready" in log and re.search(r"address=(127\.0\.0\.1:[1-9]\d*)\s", log)

        try:
            self.url = f"http://{eventually(address, 60)[1]}"
            eventually(lambda: len(self.query(f'up{{job="{self.job}"}}')) == len(self.targets), 60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def api(self, path, **parameters):
        """The data of an answer of the HTTP API, such as "alerts" or "query_range"."""
        url = f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters, doseq=True)}"
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                return json.load(response)["data"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{parameters}: {error.read().decode()}") from None

    def query(self, promql):
        """The labels and the value of each series, now."""
        return [(each["metric"], float(each["value"][1])) for each in self.api("query", query=promql)["result"]]

    def value(self, promql):
        """Of the one series; None if there is none."""
        found = self.query(promql)
        assert len(found) <= 1, found
        return found[0][1] if found else None
