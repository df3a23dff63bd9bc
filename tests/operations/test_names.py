import json
import os
import pty
import subprocess

import pytest

import evalgauge as eg

from ..programs import require_program
from ..servers import COMMAND, eventually
from .support import FREE_PORTS

NAMES = [
    'a"} 1\nevalgauge_forged{b="',
    "back\\slash\\n\\",
    "\r\x1b[2J\u2028",
    "猫 قطة 🐈",
    "<script>%s{0}'; --",
    "# EOF",
]


def test_names_stay_text_in_the_exposition_and_the_log(own_server):
    client = own_server.client()
    for name in NAMES:
        client.register(name, eg.Multiclass(classes=NAMES))
        client.record(name, version=name, labels=NAMES, predictions=NAMES, slices={name: NAMES})
    with pytest.raises(eg.InvalidInput):
        client.record(NAMES[0], labels=["\n".join(NAMES)], predictions=NAMES[:1])

    def shown():
        samples = own_server.samples()
        return {
            label: {sample.labels[label] for sample in samples if label in sample.labels}
            for label in ("model", "version", "class", "column", "value")
        }

    eventually(lambda: all(values >= set(NAMES) for values in shown().values()))
    assert not own_server.samples("evalgauge_forged")
    checked = subprocess.run(
        [require_program("promtool"), "check", "metrics"], input=own_server.scrape().encode(), capture_output=True
    )
    assert checked.returncode == 0, checked.stderr
    entries = [json.loads(line) for line in own_server.log_path.read_text().splitlines()]
    assert [entry["method"] for entry in entries if entry["event"] == "call refused"] == ["Record"]


def test_names_stay_on_one_line_of_a_terminal(tmp_path):
    reading, writing = pty.openpty()
    arguments = [*COMMAND, "serve", *FREE_PORTS, "--data-dir", tmp_path]
    with subprocess.Popen(arguments, stderr=writing) as process, open(reading, "rb") as terminal:
        os.close(writing)
        try:
            port = int(terminal.readline().partition(b"'127.0.0.1:")[2].partition(b"'")[0])
            with pytest.raises(eg.NotFound):
                eg.Client(f"127.0.0.1:{port}").get_model("\nforged\r\x1b[2J")
            line = terminal.readline()
        finally:
            process.kill()
    assert b"forged" in line
    assert b"\x1b[2J" not in line
