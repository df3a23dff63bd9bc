"""The example app under Gunicorn, against a real evalgauge that is killed and comes back."""

import contextlib
import json
import os
import re
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sklearn.metrics import log_loss

from tests.servers import eventually

ROOT = Path(__file__).parents[2]
OPTIONS = "--preload --workers 2 --worker-class uvicorn_worker.UvicornWorker --bind 127.0.0.1:0 --no-control-socket"


@contextlib.contextmanager
def gunicorn(env, log_path):
    """Yields the app's URL once both workers are up."""
    command = [sys.executable, "-m", "gunicorn", "examples.fastapi_app:app", *OPTIONS.split()]
    with log_path.open("w") as log, subprocess.Popen(command, cwd=ROOT, env=env, stderr=log) as process:

        def started():
            assert process.poll() is None, log_path.read_text()
            return log_path.read_text().count("Application startup complete") == 2

        try:
            eventually(started, 60)
            yield re.search(r"Listening at: (\S+)", log_path.read_text())[1]
        finally:
            process.terminate()


def post(url, **body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.urlopen(request, timeout=10) as response:
        return json.loads(response.read() or "null")


def test_the_app_answers_through_an_outage_and_every_row_arrives_once(own_server, tmp_path):
    env = os.environ | {"EVALGAUGE_ADDRESS": own_server.address}
    subprocess.run([sys.executable, "examples/fastapi_app.py"], cwd=ROOT, env=env, check=True, timeout=60)
    log_path = tmp_path / "gunicorn.log"
    labels = [row % 3 == 0 for row in range(400)]

    def pay(row):
        score = post(f"{url}/predict", id=f"p{row}", amount=row + 1, country="DE")["score"]
        post(f"{url}/outcome", id=f"p{row}", is_fraud=labels[row])
        return score

    with own_server.client() as client, ThreadPoolExecutor(8) as pool:
        with gunicorn(env, log_path) as url:
            scores = list(pool.map(pay, range(100)))
            eventually(lambda: client.query("fraud").rows)
            own_server.kill()
            scores += pool.map(pay, range(100, 300))
            eventually(lambda: "kept to send later" in log_path.read_text())
            scores += pool.map(pay, range(300, 350))
            own_server.start()
            eventually(lambda: client.query("fraud").rows == 350)
            scores += pool.map(pay, range(350, 400))  # These are left to the flush at shutdown.
        report = client.query("fraud")
    assert (report.rows, report.labelling.predictions, report.labelling.unmatched_labels) == (400, 400, 0)
    assert report["log_loss"].value == pytest.approx(log_loss(labels, scores))
    assert not re.search("dropped|rejected|Traceback", log_path.read_text())
