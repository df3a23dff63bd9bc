"""Follows the Dockerfile's steps in a scratch folder, with no Docker."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import evalgauge as eg

from ..servers import Server
from .support import FREE_PORTS, ROWS

REPOSITORY = Path(__file__).parents[2]
TOKEN = "a-token-0123456789"


def stages():
    """Each is a list of instructions and their arguments."""
    text = (REPOSITORY / "Dockerfile").read_text().replace("\\\n", "")
    return [
        [line.split(None, 1) for line in stage.splitlines()[1:] if line and not line.startswith("#")]
        for stage in text.split("FROM ")[1:]
    ]


def variables(arguments):
    return dict(pair.split("=", 1) for pair in arguments.split())


def build(steps, root):
    source, tools = root / "src", root / "tools"
    source.mkdir()
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    env = {name: value for name, value in os.environ.items() if name not in ("VIRTUAL_ENV", "PYTHONPATH")}
    env["PATH"] = f"{tools / 'bin'}:{env['PATH']}"
    in_context = (REPOSITORY / ".dockerignore").read_text().split()
    for instruction, arguments in steps:
        if instruction == "ENV":
            env |= variables(arguments.replace("=/", f"={root}/"))
        elif instruction == "RUN":
            subprocess.run(arguments, shell=True, cwd=source, env=env, check=True)
        elif instruction == "COPY":
            *names, target = arguments.split()
            for name in names:
                assert f"!{name}" in in_context
                (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, source / target)
    shutil.rmtree(source)


def test_the_image_installs_serves_and_is_closed_by_default(tmp_path):
    building, final = stages()
    build(building, tmp_path)
    final = dict(final)
    env = variables(final["ENV"].replace("=/", f"={tmp_path}/").replace(":$PATH", ""))
    entrypoint = json.loads(final["ENTRYPOINT"])

    refused = subprocess.run(
        [*entrypoint, *json.loads(final["CMD"]), *FREE_PORTS], env=env, capture_output=True, text=True, timeout=60
    )
    assert (refused.returncode, "--allow-unauthenticated" in refused.stderr) == (1, True)
    subprocess.run(["python", "-c", "import evalgauge_service.store.postgres"], env=env, cwd=tmp_path, check=True)

    env |= {"EVALGAUGE_TOKENS": f"admin:{TOKEN}"}
    with Server(tmp_path / "server", "--host", "127.0.0.1", command=entrypoint, env=env) as server:
        client = server.client(token=TOKEN)
        client.register("m", eg.Binary())
        assert client.record("m", **ROWS).rows == 2
        healthcheck = json.loads(final["HEALTHCHECK"].partition("CMD")[2])
        subprocess.run(healthcheck, env=env | {"EVALGAUGE_METRICS_PORT": str(server.metrics_port)}, check=True)
        assert server.stop() == 0
