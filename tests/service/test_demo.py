"""`evalgauge demo`."""

import os
import re
import socket
import subprocess
from urllib.request import urlopen

import pytest

from ..servers import COMMAND, eventually


def test_it_serves_gauges_and_cleans_up_when_stopped(tmp_path):
    scratch, printed = tmp_path / "scratch", tmp_path / "printed"
    scratch.mkdir()
    # The user's settings for a real server are not the demo's.
    env = os.environ | {"TMPDIR": str(scratch), "EVALGAUGE_MAX_MODELS": "1"}
    command = [*COMMAND, "demo", "--seconds", "inf"]
    with printed.open("w") as out, subprocess.Popen(command, stdout=out, env=env, cwd=scratch) as demo:

        def streaming():
            assert demo.poll() is None
            return "Streaming" in printed.read_text()

        try:
            eventually(streaming, 90)
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+)/metrics)", printed.read_text()).groups()
            eventually(lambda: b'evalgauge_rmse{model="demo-delivery"' in urlopen(url, timeout=30).read())
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert not list(scratch.iterdir())
    socket.create_server(("127.0.0.1", int(port))).close()
    for shown in ("CLASS_IMBALANCE", "PREDICTION_DRIFT", "country = BR", "rmse"):
        assert shown in printed.read_text()


@pytest.mark.embedded
def test_it_fills_every_window_of_another_server_and_backfills_once(own_server):
    command = [*COMMAND, "demo", "--address", own_server.address, "--seconds"]
    subprocess.run([*command, "1"], check=True, stdout=subprocess.DEVNULL)
    with own_server.client() as client:
        names = [model.name for model in client.list_models()]
        assert len(names) == 3
        for name in names:
            rows = [client.query(name, window=window).rows for window in ("5m", "1h", "24h", "7d")]
            assert 0 < rows[0] < rows[1] < rows[2] < rows[3]
        before = [client.query(name).rows for name in names]
        subprocess.run([*command, "0"], check=True, stdout=subprocess.DEVNULL)
        assert [client.query(name).rows for name in names] == before
