"""On a file, each command gives what the client gives on the same rows."""

import numpy as np
import polars as pl
import pytest

from evalgauge.columns import COLUMNS

from ..cli.conftest import Commands
from .agreement import assert_same, assert_same_quality
from .samples import ROWS

pytestmark = pytest.mark.embedded


@pytest.fixture
def run(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Commands({"EVALGAUGE_ADDRESS": server.address})


def task_options(task):
    options = ["--task", task.kind]
    for name, value in task.settings.items():
        options.append("--" + name.replace("_", "-"))
        if value is not True:
            options.append(",".join(map(str, value)) if isinstance(value, tuple) else str(value))
    return options


def write_file(path, columns):
    """Writes a call's columns to a CSV or Parquet file, and returns the options that name them."""
    table, options = {}, []

    def add(title, values):
        added = {title: values} if values.ndim == 1 else {f"{title}{at}": it for at, it in enumerate(values.T)}
        table.update(added)
        return list(added)

    for name, values in columns.items():
        if name == "slices":
            arguments = [heading for title, it in values.items() for heading in add(title, it)]
        elif isinstance(values, dict):
            arguments = [f"{candidate}={','.join(add(candidate + name, it))}" for candidate, it in values.items()]
        else:
            arguments = add(name, values)
        options += [word for argument in arguments for word in (COLUMNS[name].option, argument)]
    frame = pl.DataFrame(table)
    (frame.write_csv if path.endswith(".csv") else frame.write_parquet)(path)
    return options


@pytest.mark.parametrize("path", ["rows.csv", "rows.parquet"])
def test_evaluate(run, local, sample, path):
    options = [*task_options(sample.task), *write_file(path, sample.full_rows())]
    expected = local.evaluate(sample.task, **sample.full_rows(), curves=True).to_dict()
    found = run.json(f"evaluate {path} --curves", *options)
    assert_same({name: found[name] for name in expected}, expected)


def test_evaluate_prints_the_report_and_gates_on_it(run, local, sample):
    options = [*task_options(sample.task), *write_file("rows.csv", sample.rows())]
    report, name = local.evaluate(sample.task, **sample.rows()), sample.task.headline_metrics[0]
    for sign, status in ((">", 0), ("<", 1)):
        result = run("evaluate rows.csv --require", f"{name}{sign}{report[name].value - 0.01:.4f}", *options)
        assert (result.exit_code, result.stdout.strip()) == (status, str(report))


def test_evaluate_with_the_labels_in_another_file(run, local, sample):
    rows = sample.rows().plus(ids=np.arange(ROWS))
    write_file("rows.csv", rows.without("labels"))
    write_file("labels.csv", rows.only("ids", "groups", "labels").take(np.arange(ROWS)[::-1]))
    options = write_file("both.csv", rows)
    found = run.json("evaluate rows.csv --label-file labels.csv", *task_options(sample.task), *options)
    assert_same(found["metrics"], local.evaluate(sample.task, **sample.rows()).to_dict()["metrics"])


def test_compare(run, local, sample):
    columns = sample.candidates(good="good", poor="poor")
    found = run.json("compare rows.csv", *task_options(sample.task), *write_file("rows.csv", columns))
    expected = local.compare(sample.task, **columns).to_dict()
    assert_same({name: found[name] for name in expected}, expected)


def test_register_record_query_and_models(run, remote, local, model, sample):
    run.json(f"register {model}", *task_options(sample.task))
    assert remote.get_model(model).task == local.register(model, sample.task).task

    # One version is recorded whole, and twice. The other's labels come in a later file.
    whole = write_file("whole.csv", sample.full_rows("good"))
    assert [run.json(f"record {model} whole.csv --version good", *whole)["new_rows"] for _ in range(2)] == [ROWS, 0]
    rows = sample.full_rows("poor").plus(ids=np.arange(ROWS))
    run.json(f"record {model} early.csv --version poor", *write_file("early.csv", rows.without("labels")))
    run.json(f"record {model} late.csv", *write_file("late.csv", rows.only("ids", "groups", "labels")))

    for version in ("good", "poor"):
        expected = local.evaluate(sample.task, **sample.full_rows(version)).to_dict()
        found = run.json(f"query {model} --version {version} --by shop")
        assert_same_quality({name: found[name] for name in expected}, expected)
    assert run.json(f"compare {model} --version poor --version good")["winner"] == "good"

    described = run.json(f"models {model}")
    assert described["task"]["kind"] == sample.task.kind
    assert (list(described["versions"]), described["slice_columns"]) == (["good", "poor"], ["shop"])
    assert any(line.split()[:2] == [model, sample.task.kind] for line in run("models").stdout.splitlines())
