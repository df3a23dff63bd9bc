import re
import runpy
from pathlib import Path

import pytest

from ..servers import eventually

ROOT = Path(__file__).parents[2]


def test_the_loan_model_goes_from_a_split_to_gauges(own_server):
    with own_server.client() as client:
        search, diagnosis, live = runpy.run_path(str(ROOT / "examples/loan_default.py"))["main"](client)
    assert search.simplest.params["max_depth"] < 8
    assert diagnosis.fit == "good"
    assert live.rows == 3000
    # The threshold pays: it costs less than granting every loan.
    assert live.confusion.fp + 8 * live.confusion.fn < 0.8 * 8 * live.classes["default"].support
    gauge = eventually(lambda: own_server.gauge("evalgauge_recall", model="loans", version="v1", window="1h"))
    assert gauge == pytest.approx(live["recall"].value)


@pytest.mark.parametrize("page", ["analyses.md", "tuning.md"])
def test_the_manual_runs_and_prints_what_it_shows(page, capsys):
    text, names = (ROOT / "docs" / page).read_text(), {}
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, names)

    printed = capsys.readouterr().out
    for shown in re.findall(r"```text\n(.*?)```", text, re.DOTALL):
        assert shown in printed
