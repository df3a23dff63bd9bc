import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import evalgauge as eg

from ..servers import COMMAND

BINARY = "evaluate - --task binary --label y --score s"
ROWS = "y,s,w,g\n0,0.99,0,a\n1,0.8,2,a\n0,0.6,1,b\n1,0.4,1,b\n"
THREE = "y,low,mid,high\nlow,.7,.2,.1\nmid,.1,.8,.1\nhigh,.2,.2,.6\n"
MULTICLASS = "evaluate - --task multiclass --label y --score low --score mid --score high"


def values(report):
    return {name: metric["value"] for name, metric in report["metrics"].items()}


def test_prints_what_the_client_does(run, client):
    report = client.evaluate(
        eg.Binary(threshold=0.7),
        labels=[0, 1, 0, 1],
        scores=[0.99, 0.8, 0.6, 0.4],
        weights=[0, 2, 1, 1],
        slices={"g": list("aabb")},
        confidence=0.9,
        choose_threshold=eg.Costs(false_positive=1, false_negative=20),
    )
    command = f"{BINARY} --weight w --slice g --threshold 0.7 --confidence 0.9 --choose-threshold costs=1,20"
    assert run(command, input=ROWS).stdout == f"{report}\n"
    assert run.json(command, input=ROWS) == report.to_dict()
    assert report["roc_auc"].value == pytest.approx(2 / 3)


@pytest.mark.parametrize(("goal", "threshold"), [("f1", 0.4), ("precision>=1", 0.8), ("recall>=1", 0.4), ("f0.1", 0.8)])
def test_threshold_goals(run, goal, threshold):
    report = run.json(f"{BINARY} --weight w --choose-threshold {goal}", input=ROWS)
    assert report["threshold"]["threshold"] == threshold


def test_named_classes_and_logits(run):
    rows = "y,s\nok,-2\nok,0.1\nfraud,0.3\nfraud,0.4\n"
    report = run.json(f"{BINARY} --positive fraud --negative ok --score-type logit", input=rows)
    assert values(report)["log_loss"] == pytest.approx(0.484674, abs=1e-6)


@pytest.mark.parametrize("classes", ["", "--classes low,mid,high"])
def test_a_score_column_per_class(run, classes):
    found = values(run.json(f"{MULTICLASS} {classes} --k 2", input=THREE))
    assert (found["log_loss"], found["accuracy@2"]) == pytest.approx((0.363548, 1), abs=1e-6)


def test_score_columns_in_another_order_are_refused(run):
    assert "reorder" in run.error(f"{MULTICLASS} --classes high,low,mid", input=THREE)


def test_the_bad_score_column_is_named(run):
    assert "line 3, column 'mid': 'x' is not" in run.error(MULTICLASS, input=THREE.replace(".8", "x"))


def test_scores_in_a_list(run):
    frame = pl.read_csv(THREE.encode()).select("y", s=pl.concat_list("low", "mid", "high"))
    frame.write_parquet("rows.parquet")
    frame.write_ndjson("rows.jsonl")
    options = "--task multiclass --label y --score s --classes low,mid,high"
    for file in ("rows.parquet", "rows.jsonl"):
        assert values(run.json(f"evaluate {file} {options}"))["log_loss"] == pytest.approx(0.363548, abs=1e-6)
    short = frame.write_ndjson() + '{"y": "low", "s": [1]}'
    assert "line 4, column 's': a list of 1" in run.error(f"evaluate - {options}", input=short)
    assert "line 4 has one value for 's'" in run.error(f"evaluate - {options}", input=short.replace("[1]", "1"))


def test_best_classes(run):
    command = "evaluate - --task multiclass --label y --prediction first --prediction second"
    found = values(run.json(command, input="y,first,second\na,b,a\nb,b,c\nc,a,b\n"))
    assert (found["accuracy"], found["accuracy@2"]) == pytest.approx((1 / 3, 2 / 3))


def test_multilabel(run):
    command = "evaluate - --task multilabel --label a --label b --prediction pa --prediction pb"
    report = run.json(command, input="a,b,pa,pb\n0,0,0,0\n1,0,TRUE,0\n1,1,1,false\n")
    assert list(report["classes"]) == ["a", "b"]
    assert values(report)["f1_micro"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    "rows",
    [
        "q,y,s\n01,1,0.9\n1,0,1\n01,0,0.5\n01,1,-inf\n",
        "".join(json.dumps({"q": 1, "y": y, "s": s}) + "\n" for y, s in [(1, 0.9), (0, 0.5), (1, float("-inf"))]),
    ],
)
def test_ranking(run, rows):
    report = run.json("evaluate - --task ranking --label y --score s --group q --k 1,2", input=rows)
    assert values(report)["ndcg@2"] == pytest.approx(0.613147, abs=1e-6)


def test_skipping_says_why(run):
    result = run(f"{BINARY} --on-invalid skip --json", input=ROWS + "1,?,1,a\n")
    assert "line 6, column 's': '?' is not a number" in result.stderr
    report = json.loads(result.stdout)
    assert report["rows"] == 4
    assert "ROWS_LEFT_OUT" in [warning["code"] for warning in report["warnings"]]


@pytest.mark.parametrize(
    ("bounds", "status"),
    [
        (["accuracy>=0.25"], 0),
        (["accuracy>0.25"], 1),
        (["accuracy.low>=0.25"], 1),
        (["recall[1] >= 0.5", "brier<1", "rows>=4"], 0),
        (["recall[0]>=0.5", "brier<1"], 1),
        (["f2>=0.5"], 2),
        (["recall[cat]>=0.5"], 2),
        (["f1"], 2),
    ],
)
def test_gate(run, bounds, status):
    result = run(BINARY, *(f"--require={bound}" for bound in bounds), input=ROWS)
    assert result.exit_code == status
    assert ("FAILED" in result.stderr) == (status == 1)


@pytest.mark.parametrize("bound", ["roc_auc>=0", "roc_auc<=1"])
def test_an_undefined_metric_fails_the_gate(run, bound):
    result = run(BINARY, "--json", "--require", bound, input="y,s\n0,0.1\n")
    assert result.exit_code == 1
    assert "undefined" in result.stderr
    assert json.loads(result.stdout)["requirements"][0]["passed"] is False


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("evaluate nowhere.csv --task binary", "'nowhere.csv' does not exist"),
        ("evaluate - --label y", "Missing option '--task'"),
        ("evaluate - --task binary", "name the file's columns"),
        ("evaluate - --task binary --label y", "give --score or --prediction"),
        ("evaluate - --task binary --score s", "give --label"),
        ("evaluate - --task regression --label y --score s", "--score is not used here"),
        ("evaluate - --task ranking --label y --score s", "needs --group"),
        ("evaluate - --task multiclass --label y --score s", "give --classes"),
        ("evaluate - --task multiclass --label y --score s --score w", "give --classes"),
        (f"{BINARY} --k 3", "--k is not used by a binary task"),
        (f"{BINARY} --score s", "named twice"),
        (f"{BINARY} --threshold 7", "not a probability"),
        (f"{BINARY} --choose-threshold best", "expected f1"),
        (f"{BINARY} --encoding klingon", "not an encoding"),
        (f"{BINARY} --html nowhere/page.html", "nowhere/page.html: No such file"),
    ],
)
def test_mistakes(run, command, cause):
    assert cause in run.error(command, input=ROWS)


def test_page(run):
    result = run(f"{BINARY} --html page.html", input=ROWS)
    assert result.stdout == run(BINARY, input=ROWS).stdout
    page = Path("page.html").read_text("utf-8")
    assert "standard input" in page
    assert "ROC" in page


def test_a_pipe_into_a_real_process():
    done = subprocess.run([*COMMAND, *BINARY.split(), "--require", "f1>0.9"], input=ROWS.encode(), capture_output=True)
    assert (done.returncode, done.stderr) == (1, b"FAILED f1>0.9: it is 0.4\n")


def on_a_terminal(arguments):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=env), open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = b""
        try:
            while more := screen.read(4096):
                shown += more
        except OSError:
            pass  # Linux reports the end of a terminal as an error.
    return shown.decode()


def test_text_stays_text_on_a_terminal(run, server, model):
    name = "[red]:smile:\x1b[2J"
    Path("rows.csv").write_text(f"y,s,g\n1,0.9,{name}\n")
    address = ["--address", server.address]
    for arguments in (
        ["evaluate", "rows.csv", "--task", "binary", "--label", "y", "--score", "s", "--slice", "g"],
        ["register", model, "--task", "binary", "--version", name, *address],
    ):
        shown = on_a_terminal(arguments)
        assert "\x1b[1m" in shown
        assert "[red]:smile:\\x1b[2J" in shown
    assert "1 row from rows.csv" in on_a_terminal(
        ["record", model, "rows.csv", "--label", "y", "--score", "s", *address]
    )


def test_help_loads_no_large_library():
    program = "import sys, evalgauge_service.cli; print({'numpy', 'grpc', 'polars', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
