"""One document, rendered as text, as a page and on a terminal."""

import pickle
import subprocess
import sys

import pytest

import evalgauge as eg
from evalgauge.display import Document, styled_lines, to_text
from evalgauge.display.blocks import Chart, Column, Hint, Name, Note, Notice, Only, Section, Table, plain_table
from evalgauge.display.html import to_page
from evalgauge.v1 import report_pb2

from .reading import charts, headings, rows, section
from .samples import SCRIPT, binary_columns


def document(*blocks):
    return Document("Title", "scope", [Section("Section", blocks)])


def test_each_medium_shows_only_what_is_meant_for_it(show):
    columns = [Column("both", str), Column("text", str, only="text"), Column("page", str, only="page")]
    both = document(Table(["x"], columns), Only("text", [Note("for text")]), Only("page", [Note("for a page")]))
    assert to_text(both).splitlines() == ["both  text", "   x     x", "for text"]
    assert " ".join(section(show(to_page(both)), "Section").inner_text().split()) == "Section both page x x for a page"


def test_text_computes_only_what_it_shows():
    made = []
    table = Table(range(1000), [Column("n", lambda n: made.append(n) or str(n))], source="result.all")
    text = to_text(document(table, Chart("chart", "x", "y", lambda plot: pytest.fail("a chart was drawn"))))
    assert (made, text.splitlines()[-1]) == (list(range(20)), "... and 980 more in result.all")


def test_a_chart_with_no_data_is_left_out_with_its_section(show):
    assert headings(show(to_page(document(Chart("chart", "x", "y", lambda plot: None))))) == []


def test_every_renderer_escapes_every_block(show):
    raw = f"{SCRIPT}\x1b"
    table = plain_table([raw, Name(raw)], [[Name(raw), (raw, Name(raw))]])
    both = document(table, Notice("info", raw, raw), Note(raw), Hint(raw))
    assert to_text(both).count(f"{SCRIPT}\\x1b") == 9
    assert show(to_page(both)).inner_text("body").count(f"{SCRIPT}\\x1b") == 8


def test_roles_come_from_the_blocks_and_not_from_the_words():
    table = plain_table(["class", "f1"], [[Name("undefined"), "undefined"]])
    lines = styled_lines(document(Notice("critical", "CODE", "undefined"), Note("[warning] FAKE: text"), table))
    styled = [span for line in lines for span in line if span.role != "plain"]
    assert styled == [("[critical] CODE", "critical"), ("undefined", "undefined")]


def test_a_command_refers_to_its_option_and_not_to_python():
    table = Table(range(21), [Column("n", str)], source="result.all")
    lines = styled_lines(document(table, Hint("In report.curves: roc")), data_option="--json")
    assert lines[-1] == [("... and 1 more in --json", "plain")]


def test_printing_an_unpickled_report_loads_no_drawing_library(client):
    report = client.evaluate(eg.Binary(), **binary_columns(), curves=True)
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer), {'jinja2', 'matplotlib'} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(report))
    assert printed.decode() == f"{report} set()\n"


def test_a_task_and_metrics_that_the_client_has_never_heard_of(show):
    metrics = {"pinball": {"value": 0.5, "low": 0.4, "high": 0.6}, "coverage": {"value": 0.9}}
    message = report_pb2.Report(
        task="unheard",
        rows=10,
        weight=10,
        confidence=0.95,
        start={"seconds": 0},
        end={"seconds": 3600},
        metrics=metrics,
        metric_order=list(metrics),
        metric_traits={"pinball": {"better": report_pb2.DIRECTION_LOWER}, "coverage": {"is_bounded": True}},
        curves={"gains": {"x": [0, 0.5, 1], "y": [0, 0.8, 1]}},
        slices=[{"column": "shop", "value": "a", "report": {"rows": 10, "metrics": metrics}}],
    )
    report = eg.Report(message)
    assert str(report).startswith("Unheard report: 10 rows")
    assert "shop  rows  pinball  coverage\na       10   0.5000    0.9000" in str(report)
    page = show(report.to_html(history=[report]))
    table = section(page, "Metrics")
    assert rows(table) == [["pinball *", "0.5000", "0.4000 to 0.6000"], ["coverage", "0.9000"]]
    assert table.locator("tr:has(td.eg-bar) td:first-child").all_inner_texts() == ["coverage"]
    assert page.locator(".eg-tile").count() == 2
    assert charts(page) == ["gains", "pinball", "coverage", "labelled rows"]
