"""An installed copy serves without the source tree."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from .programs import require_program
from .servers import Server, eventually

ROOT = Path(__file__).parent.parent
USE = """
import sys, evalgauge as eg, evalgauge_service
assert eg.__file__.startswith(sys.prefix) and evalgauge_service.__file__.startswith(sys.prefix)
for client in (eg.Client(sys.argv[1]), eg.Client.local()):
    client.register("m", eg.Binary())
    client.record("m", labels=[0, 1, 1, 0], scores=[0.1, 0.9, 0.4, 0.6])
    print(client.query("m")["roc_auc"].value)
"""


@pytest.fixture
def uv():
    """`uv run` names itself in this variable."""
    return os.environ.get("UV") or require_program("uv")


def wheel(uv, folder):
    subprocess.run([uv, "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    (built,) = folder.glob("*.whl")
    return built


def git_url(uv, folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"evalgauge @ git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_serves(uv, source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    programs = tmp_path / "env" / "bin"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, "env"], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", programs / "python", source(uv, tmp_path)], check=True)
    assert len(list(tmp_path.glob("env/lib/*/site-packages/evalgauge*/py.typed"))) == 2

    with Server(tmp_path / "server", command=[programs / "evalgauge"]) as server:
        printed = subprocess.check_output([programs / "python", "-c", USE, server.address], text=True)
        assert printed.split() == ["0.75", "0.75"]
        eventually(lambda: server.gauge("evalgauge_rows", model="m", window="1h") == 4)
        assert server.stop() == 0
