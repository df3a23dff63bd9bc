"""Each result shows its values as text, as a page and as plain data."""

import html
import json
import re

import evalgauge as eg

from ..simulation import DAY
from .agreement import values_of
from .samples import BLOCKS


def shows(text, value):
    """Whether the text has the value, rounded to at least three decimals."""
    numbers = re.findall(r"-?\d+\.(?:\d{3,})", text.replace("\N{MINUS SIGN}", "-"))
    return any(abs(float(it) - value) <= 0.5001 * 10.0 ** -len(it.partition(".")[2]) for it in numbers)


def page_text(result):
    """The words of the result's page, without its charts, whose coordinates could pass for any value."""
    page = re.sub(r"<(svg|style|script)\b.*?</\1>", " ", result.to_html(), flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


def plain_data(result):
    data = result.to_dict()
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    return data


def assert_shown(result, values):
    """Checks that the text and the page of an analysis both have its verdict and these values."""
    assert plain_data(result)["verdict"] == result.verdict
    for text in (str(result), page_text(result)):
        assert "".join(result.verdict.split()) in "".join(text.split())
        assert [value for value in values if not shows(text, value)] == []


def test_a_report(local, sample):
    report = local.evaluate(sample.task, **sample.full_rows(), curves=True)
    data, lines, page = plain_data(report), str(report).splitlines(), page_text(report)
    assert {name: metric["value"] for name, metric in data["metrics"].items()} == values_of(report)
    for name, value in values_of(report).items():
        assert any(line.split()[:1] == [name] and shows(line, value) for line in lines), name
        assert name in page.split()
        assert shows(page, value), name
    for shop, of_shop in report.slices["shop"].items():
        assert data["slices"]["shop"][shop]["rows"] == of_shop.rows
        value = of_shop[sample.task.headline_metrics[0]].value
        assert any(shop in line and shows(line, value) for line in lines)
        assert shows(page, value)
    assert not report.curves or sample.task.curves_title in page


def test_a_report_without_rows_gives_the_reason(local, model, sample):
    local.register(model, sample.task)
    report = local.query(model)
    name = sample.task.headline_metrics[0]
    assert plain_data(report)["metrics"][name]["value"] is None
    assert report[name].reason in str(report)
    assert report[name].reason in page_text(report)


def test_a_history_with_drift(local, model, sample):
    local.register(model, sample.task)
    local.set_reference(model, **sample.rows())
    local.record(model, **sample.rows("poor"), times=(19_000 + BLOCKS % 2) * DAY)
    history = local.history(model, step="1d")
    text, page = str(history), page_text(history)
    for step in history:
        assert plain_data(step)["drift"]["prediction_psi"]["value"] == step.drift["prediction_psi"].value
        assert shows(text, step.drift["prediction_psi"].value)
        assert shows(text, step[sample.task.headline_metrics[0]].value)
    # The page has only charts, one for each of these.
    assert {*sample.task.headline_metrics, "prediction_psi"} <= set(page.split())


def test_a_comparison(local, sample):
    result = local.compare(sample.task, **sample.candidates(good="good", poor="poor"))
    assert_shown(
        result, [report[name].value for report in result.reports.values() for name in sample.task.headline_metrics]
    )


def test_a_ceiling(local, sample):
    result = local.ceiling(sample.task, **sample.candidates(start="poor", stage="good"))
    assert_shown(result, [result.stages["stage"].value, result.stages["stage"].gain.value])


def test_a_diagnosis(local, sample):
    result = local.diagnose(sample.task, training=sample.rows("good"), validation=sample.rows("poor"))
    assert_shown(result, [result.bias_error.value, result.variance_error.value])


def test_a_blend_if_the_task_has_one(local, sample):
    try:
        result = local.blend(sample.task, **sample.candidates(good="good", poor="poor").without("groups"))
    except eg.InvalidInput:
        return  # test_analyses.py checks the refusal
    assert_shown(result, [report[result.metric].value for report in result.comparison.reports.values()])
    assert shows(str(result), result.weights["good"])
