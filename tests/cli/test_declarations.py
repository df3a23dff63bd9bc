"""The commands follow the client's tables of columns and tasks, and word errors from their codes."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import evalgauge as eg
from evalgauge.columns import COLUMNS
from evalgauge.errors import Advice
from evalgauge_service.files.decoding.decoder import Decoder
from evalgauge_service.files.errors import explain
from evalgauge_service.files.formats.headers import Wanted
from evalgauge_service.files.formats.source import Source, stacked
from evalgauge_service.files.spec import Columns, Notation

DECLARE = """
import dataclasses
from evalgauge import columns, tasks

columns.COLUMNS["costs"] = columns.COLUMNS["weights"]._replace(name="costs", option="--cost")
tasks.SETTINGS["levels"] = tasks.Setting(float, "The quantiles.", is_list=True)

@dataclasses.dataclass(frozen=True)
class Quantiles(tasks.Task):
    levels: tuple | None = None
    kind = "quantiles"

import click
from evalgauge_service.cli import main
from evalgauge_service.cli.options.task import task_options

for name in ("evaluate", "compare", "record"):
    assert "--cost" in [flag for option in main.commands[name].params for flag in option.opts]
click.command("show")(task_options()(lambda task: print(task)))("--task quantiles --levels 0.1,0.9".split())
"""


def test_a_declared_column_task_and_setting_get_their_options():
    assert subprocess.check_output([sys.executable, "-c", DECLARE], text=True) == "Quantiles(levels=(0.1, 0.9))\n"


def test_a_declared_column_is_decoded_by_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.setitem(COLUMNS, "costs", COLUMNS["weights"]._replace(name="costs"))
    monkeypatch.setitem(COLUMNS, "clusters", COLUMNS["weights"]._replace(name="clusters", holds="key"))
    (tmp_path / "rows").write_text("cost;user\n1,5;007\n2,25;3.0\n")
    columns, notation = Columns(costs=("cost",), clusters=("user",)), Notation("utf-8", None)
    with closing(Source([str(tmp_path / "rows")], Wanted(columns.headings), notation)) as source:
        decoded = Decoder(source, columns, notation, eg.Binary()).arguments(stacked(source.blocks()))
    assert {name: cells.to_list() for name, cells in decoded.items()} == {
        "costs": [1.5, 2.25],
        "clusters": ["007", "3"],
    }


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"advice": Advice("list_classes", "any words")}, "the cause; give --classes"),
        ({"advice": Advice("a_newer_code", "any words")}, "the message"),
        ({"reason": "missing_column", "column": "groups"}, "this task needs --group"),
        ({"reason": "unused_column", "column": "confidences"}, "--prediction-confidence is the cause"),
    ],
)
def test_an_error_is_worded_from_its_codes(fields, message):
    assert explain(eg.InvalidInput("the message", cause="the cause", **fields)) == message


def test_a_value_that_reads_like_advice_is_quoted_as_it_is(run):
    rows = "y,p\n1,0.9\n0,0.1\ntls=True,0.5\n"
    assert "found 'tls=True'" in run.error("evaluate - --task binary --label y --score p", input=rows)


def test_compare_takes_every_kind_of_output(run):
    Path("rows.csv").write_text("y,a,ca,b,cb\n" + "x,x,0.9,x,0.6\nz,z,0.8,x,0.7\n" * 10)
    outputs = "--prediction a --prediction b --prediction-confidence a=ca --prediction-confidence b=cb"
    command = "rows.csv --task multiclass --label y"
    alone = run.json(f"evaluate {command} --prediction b --prediction-confidence cb")
    assert run.json(f"compare {command} {outputs}")["reports"]["b"]["metrics"] == alone["metrics"]


@pytest.mark.parametrize("heading", ["city", "city" * 15])
def test_a_fault_in_a_slice_is_traced_to_its_heading(run, heading):
    rows = f"y,p,{heading}\n1,0.9,Oslo\n0,0.1,{'x' * 300}\n"
    message = run.error(f"evaluate - --task binary --label y --score p --slice {heading}", input=rows)
    assert f"line 3, column {heading!r}: " in message


def test_reading_files_needs_no_click():
    modules = "evalgauge_service.files.imports.importer, evalgauge_service.files.dataset.evaluation"
    program = f"import sys, {modules}; print('click' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
