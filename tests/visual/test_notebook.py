import json
import os
import re
import subprocess
import sys

import matplotlib.style
import pytest

import evalgauge as eg

from .reading import charts
from .samples import binary_columns

# Runs one cell, and prints what a notebook would be sent.
KERNEL = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
sent = {}
shell.displayhook.write_output_prompt = lambda: None
shell.displayhook.write_format_data = lambda data, metadata=None: sent.update(data)
shell.run_cell(sys.argv[1]).raise_error()
print(json.dumps({**sent, "modules": list(sys.modules)}))
"""
CELL = """
import evalgauge as eg
report = eg.Client.local().evaluate(eg.Binary(), labels=[0, 1, 1, 0], scores=[0.2, 0.9, 0.4, 0.6], curves=True)
report
"""
HOST = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<style>.output table td { text-align: center } .output tbody tr:nth-child(odd) { background: black }</style>
<div id="host"><h1>a</h1><section><p>b</p></section><table><tr><td>c</td></tr></table><svg><path/><text/></svg></div>
"""
STYLES = """each => each.map(element => {
    const style = getComputedStyle(element);
    return [...style].map(name => style.getPropertyValue(name));
})"""


@pytest.fixture
def run_cell(tmp_path):
    def run(cell):
        environment = {**os.environ, "IPYTHONDIR": str(tmp_path)}
        return json.loads(subprocess.check_output([sys.executable, "-c", KERNEL, cell], env=environment))

    return run


def test_a_cell_draws_itself_and_leaves_the_notebook_alone(run_cell, show):
    output = run_cell(CELL)
    assert output["text/plain"].startswith("Binary report: 4 rows")
    assert "matplotlib.pyplot" not in output["modules"]
    before = show(HOST).locator("#host *").evaluate_all(STYLES)
    page = show(f'{HOST}<div class="output">{output["text/html"]}</div>')
    assert charts(page) == ["ROC curve", "Precision and recall", "Calibration"]
    assert page.locator("#host *").evaluate_all(STYLES) == before
    row = page.locator(".eg-table tbody tr").first
    assert row.evaluate("row => getComputedStyle(row).backgroundColor") == "rgba(0, 0, 0, 0)"


def test_without_the_extra_a_cell_shows_text(run_cell):
    output = run_cell(f"import sys; sys.modules['matplotlib'] = None{CELL}")
    assert output.keys() == {"text/plain", "modules"}


def test_without_the_extra_a_page_says_what_to_install(client, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install \W+files"):
        client.evaluate(eg.Binary(), labels=[1], scores=[1]).to_html()


@pytest.mark.parametrize(
    "style",
    [
        "dark_background",
        "ggplot",
        "fivethirtyeight",
        "seaborn-v0_8-poster",
        {"text.usetex": True, "path.sketch": (1, 100, 2)},
        {"lines.dash_capstyle": "round", "lines.solid_joinstyle": "bevel"},
    ],
)
def test_the_hosts_matplotlib_settings_are_neither_used_nor_changed(client, style, monkeypatch):
    report = client.evaluate(eg.Binary(), **binary_columns(300), curves=True)

    def drawn():
        return re.sub(r"\b[mp][0-9a-f]{10}\b", "id", report.to_html()).split("<")

    plain = drawn()
    with matplotlib.style.context(style), monkeypatch.context() as patch:
        patch.setattr(matplotlib.RcParams, "__setitem__", lambda *setting: pytest.fail(f"set {setting[1:]}"))
        assert drawn() == plain
