import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import evalgauge as eg

from ..operations.conftest import certificates  # noqa: F401
from ..servers import Server

ROWS = "y,s,day,city\n1,0.9,2024-03-01,Oslo\n0,0.8,2024-03-01,Rome\n0,0.1,2024-03-03,Oslo\n"
RANGE = "--start 2024-03-01 --end 2024-03-04"


@pytest.fixture
def filled(served, model):
    served.json(f"register {model} --task binary")
    served.json(f"record {model} - --version v1 --label y --score s --time day --slice city", input=ROWS)
    return model


def test_register(served, server, model):
    task = f"register {model} --task multiclass --k 2 --score-type logit"
    classes = ["--classes", 'a, "b,c",NA']
    settings = "--mute FEW_ROWS,CLASS_IMBALANCE --objective recall[a]>=0.8 --label-wait 30d"
    served.json(f"{task} {settings} --default-label a --default-after 7d", *classes)
    assert served.json(task, *classes) == served.json(f"models {model}")
    with server.client() as client:
        found = client.get_model(model)
    assert found.task == eg.Multiclass(classes=["a", "b,c", "NA"], k=2, score_type="logit")
    assert (set(found.muted_warnings), found.objectives) == ({"FEW_ROWS", "CLASS_IMBALANCE"}, ("recall[a] >= 0.8",))
    assert (found.label_wait.days, found.default_label, found.default_after.days) == (30, "a", 7)
    cleared = served.json(f"{task} --mute= --objective=", *classes)
    assert cleared["muted_warnings"] == cleared["objectives"] == []


def test_models(served, filled):
    assert "threshold 0.7" in served(f"register {filled} --task binary --version v2 --threshold 0.7").stdout
    line = next(line for line in served("models").stdout.splitlines() if line.startswith(filled))
    assert line.split()[1:5] == ["binary", "v1,", "v2", "city"]
    listed = next(each for each in served.json("models") if each["name"] == filled)
    assert (listed["task"]["kind"], listed["versions"]["v2"]["task"]["threshold"]) == ("binary", 0.7)


def test_query(served, filled):
    assert served.json(f"query {filled} --by city")["slices"]["city"]["Oslo"]["rows"] == 2
    for options, rows in {"--slice city=Rome": 1, "--window 1h": 0, "--start 1709337600": 1, "--version v1": 3}.items():
        assert served.json(f"query {filled} {options}")["rows"] == rows
    assert served(f"query {filled} --require accuracy>0.6").exit_code == 0
    assert served(f"query {filled} --window 1h --require accuracy>0.6").exit_code == 1


def test_history(served, filled):
    assert [step["rows"] for step in served.json(f"query {filled} {RANGE} --step 1d")["history"]] == [2, 0, 1]
    steps = served(f"query {filled} {RANGE} --step 1d --html page.html").stdout.splitlines()[-3:]
    assert [line.split()[:3] for line in steps] == [
        [f"2024-03-0{day}", "00:00", rows] for day, rows in ("12", "20", "31")
    ]
    assert "time (UTC)" in Path("page.html").read_text("utf-8")


def test_delete(served, filled):
    assert "give --yes" in served.error(f"delete {filled}", input="y\n")
    assert served.json(f"delete {filled} --yes") == {"deleted": filled}
    assert filled in served.error(f"query {filled}")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("register {} --task regression", "registered"),
        ("register {} --task binary --default-label 0", "--default-after"),
        ("register {}-2 --task multiclass", "give --classes"),
        ("query {} --window soon", "expected a duration"),
        ("query {} --slice city", "COLUMN=VALUE"),
        ("query {} --by town", "city"),
    ],
)
def test_mistakes(served, filled, command, cause):
    assert cause in served.error(command.format(filled))


def test_a_server_that_is_away(run):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert address in run.error(f"models --address {address} --timeout 0.3")


def test_token(run, tmp_path):
    token = "a-token-of-16-characters"
    with Server(tmp_path / "server", "--tokens", f"admin:{token}") as guarded:
        assert "token" in run.error(f"models --address {guarded.address}")
        run.env = {"EVALGAUGE_TOKEN": token}
        assert run.json(f"models --address {guarded.address}") == []


def test_mutual_tls(run, tmp_path, certificates):  # noqa: F811
    options = f"--tls-cert {certificates}/server.pem --tls-key {certificates}/server.key"
    with Server(tmp_path / "server", *options.split(), "--tls-client-ca", str(certificates / "ca.pem")) as guarded:
        models = f"models --address {guarded.address} --tls-ca {certificates}/ca.pem --tls-server-name evalgauge.test"
        assert guarded.address in run.error(f"{models} --timeout 0.3")
        own = f"--tls-client-cert {certificates}/client.pem --tls-client-key {certificates}/client.key"
        assert run.json(f"{models} {own}") == []


def test_completion(served, filled):
    assert "_EVALGAUGE_COMPLETE=zsh_complete" in served("completion zsh").stdout
    served.env |= {
        "_EVALGAUGE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"evalgauge query {filled[:-2]}",
        "COMP_CWORD": "2",
    }
    assert served("").stdout == f"plain,{filled}\n"


def test_without_the_files_extra(server, filled):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['polars', 'rich', 'xopen', 'matplotlib', 'jinja2'])); "
        "from evalgauge_service.cli import main; main()"
    )

    def bare(words):
        arguments = [sys.executable, "-c", program, *words.split()]
        return subprocess.run(arguments, capture_output=True, text=True, input="")

    query = f"query {filled} --address {server.address}"
    assert json.loads(bare(f"{query} --json").stdout)["rows"] == 3
    assert filled in bare(f"models --address {server.address}").stdout
    for refused in (bare(f"{query} --html page.html"), bare("evaluate - --task binary --label y --score s")):
        assert refused.returncode == 2
        assert ".[files]" in refused.stderr
