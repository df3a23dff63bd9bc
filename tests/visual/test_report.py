import numpy as np
import pytest

import evalgauge as eg
from evalgauge.tasks import TASKS
from evalgauge_service.core.metrics.registry import metrics_of
from evalgauge_service.core.tasks import KINDS

from .reading import chart, charts, headings, marks, rows, section
from .samples import SCRIPT, binary_columns, multiclass

CURVES = ["ROC curve", "Precision and recall", "Calibration"]


def test_a_binary_report(client, show):
    goal = eg.Costs(false_positive=1, false_negative=8)
    report = client.evaluate(eg.Binary(), **binary_columns(), curves=True, choose_threshold=goal)
    page = show(report.to_html())
    assert headings(page) == ["Warnings", "Metrics", "Curves", "Threshold", "Classes", "Slices"]
    assert charts(page) == CURVES
    assert report.warnings[0].message in section(page, "Warnings").inner_text()
    f1 = report["f1"]
    assert ["f1", f"{f1:.4f}", f"{f1.low:.4f} to {f1.high:.4f}"] in rows(section(page, "Metrics"))
    assert rows(page.locator(".eg-matrix"))[1][1].startswith(f"false negative {report.confusion.fn:.0f} ")
    assert page.locator("tr:has(mark) td:first-child").all_inner_texts() == ["BR weak"]

    in_use, best = (report["recall"].value, report["precision"].value), report.threshold
    assert marks(chart(page, CURVES[1])) == pytest.approx(np.array([in_use, (best.recall, best.precision)]), abs=0.01)
    assert marks(chart(page, CURVES[0]))[0] == pytest.approx((report["false_positive_rate"].value, in_use[0]), abs=0.01)
    calibration = report.curves["calibration"]
    drawn = marks(chart(page, "Calibration"), ".series use")
    assert drawn == pytest.approx(np.column_stack([calibration.x, calibration.y]), abs=0.01)


def test_the_threshold_in_use_is_named_without_a_goal(client, show):
    page = show(client.evaluate(eg.Binary(threshold=0.25), **binary_columns(), curves=True).to_html())
    assert "The threshold in use is 0.25." in section(page, "Metrics").inner_text()
    assert "threshold in use, 0.25" in section(page, "Curves").inner_text()


def test_a_bar_lies_where_its_interval_does(client, show):
    report = client.evaluate(eg.Binary(), **binary_columns(100))
    bar = show(report.to_html()).locator("tr", has_text="specificity").locator(".eg-bar div").first
    track, span = bar.bounding_box(), bar.locator("i").bounding_box()
    ends = (np.array([span["x"], span["x"] + span["width"]]) - track["x"]) / track["width"]
    assert ends == pytest.approx([report["specificity"].low, report["specificity"].high], abs=0.005)


@pytest.mark.parametrize("count", [3, 5, 6, 20, 25])
def test_a_multiclass_report_has_its_whole_matrix(client, show, count):
    report = multiclass(client, [f"class {number}" for number in range(count)])
    page = show(report.to_html())
    assert charts(page) == CURVES
    cells = page.locator(".eg-matrix tbody td").all_inner_texts()
    assert [float((cell.split() or [0])[0]) for cell in cells] == report.confusion.matrix.ravel().tolist()
    assert chart(page, CURVES[1]).locator(".series").count() == count


def test_a_thousand_classes_lead_with_the_worst(client, show):
    html = multiclass(client, [f"c{number}" for number in range(1000)], 10_000).to_html()
    assert len(html) < 1_000_000
    page = show(html)
    assert charts(page) == CURVES
    matrix = rows(page.locator(".eg-matrix"))
    assert [row[0] for row in matrix[:2]] == ["c999", "c0"]
    assert {sum(map(int, row[1:])) for row in matrix} == {10}
    classes = section(page, "Classes")
    assert len(rows(classes)) == 25
    classes.get_by_text("975 more").click()
    f1 = [row[5] for row in rows(classes)]
    assert (len(f1), f1) == (1000, sorted(f1))


def test_a_table_that_is_cut_short_says_so(client, show):
    names = np.arange(3000)
    page = show(client.evaluate(eg.Multiclass(), labels=names, predictions=names).to_html())
    assert "Only the first 1,000 of 3,000" in section(page, "Classes").inner_text()


def test_a_small_weak_slice_among_a_thousand_comes_first(client, show):
    shops = np.repeat(np.arange(1000), [40] * 999 + [30])
    labels = np.arange(len(shops)) % 2
    report = client.evaluate(eg.Binary(), labels=labels, predictions=labels ^ (shops == 999), slices={"shop": shops})
    table = show(report.to_html()).locator(".eg-table", has_text="By shop")
    assert [row[0] for row in rows(table)[:2]] == ["999 weak", "0"]
    assert "985 more" in table.inner_text()


@pytest.mark.parametrize("unit", [1e-9, 1, 1e5, 1e8, 1e40])
def test_residuals_at_any_scale(client, show, unit):
    labels, errors = np.random.default_rng(0).normal(size=(2, 3000)) * unit
    report = client.evaluate(eg.Regression(), labels=labels, predictions=labels + errors, curves=True)
    assert charts(show(report.to_html())) == ["How the errors are spread", "Errors, cumulative"]


def test_a_multilabel_report(client, show):
    labels, scores = [[1, 0], [0, 0], [1, 0]], [[0.9, 0.2], [0.6, 0.1], [0.4, 0.3]]
    report = client.evaluate(eg.Multilabel(classes=["a", "b"]), labels=labels, scores=scores, curves=True)
    page = show(report.to_html())
    assert charts(page)[:2] == CURVES[:2]
    assert rows(section(page, "Classes"))[1][:4] == ["b", "0", "undefined", "undefined"]


def test_a_ranking_report_promises_no_curves(client, show):
    report = client.evaluate(eg.Ranking(), labels=[1, 3], scores=[0.9, 0.1], groups=["q", "q"])
    page = show(report.to_html())
    assert headings(page) == ["Warnings", "Metrics"]
    assert ["ndcg", "0.7967"] in [row[:2] for row in rows(page)]


@pytest.mark.parametrize(
    ("task", "labels", "values"),
    [
        (eg.Binary(), [1], {"scores": [0.9]}),
        (eg.Binary(), [1, 0], {"scores": [0.0, 0.0]}),
        (eg.Binary(), [0, 0], {"scores": [0.1, 0.7]}),
        (eg.Binary(score_type="raw", threshold=0), [0, 1], {"scores": [-1e50, 1e50]}),
        (eg.Binary(), [0, 1, 1], {"scores": [0.2, 0.4, 0.9], "weights": [1e-90, 0.5, 1e30]}),
        (eg.Multiclass(classes=[0, 1, 2]), [0, 0], {"scores": [[1, 0, 0], [0, 1, 0]]}),
        (eg.Regression(), [3], {"predictions": [3]}),
        (eg.Regression(), [0, 0], {"predictions": [1e9 + 1, 1e9 + 2]}),
    ],
)
def test_rows_that_leave_metrics_undefined(client, show, task, labels, values):
    report = client.evaluate(task, labels=labels, **values, slices={"row": range(len(labels))}, curves=True)
    shown = {row[0].removesuffix(" *"): row[1:] for row in rows(section(show(report.to_html()), "Metrics"))}
    for name, metric in report.metrics.items():
        assert (shown[name] == ["undefined", f"({metric.reason})"]) == (metric.value is None)


@pytest.mark.parametrize("task", [eg.Binary(), eg.Multiclass(classes=[1, 2]), eg.Regression(), eg.Ranking()])
def test_no_rows(client, show, task):
    client.register("idle", task)
    page = show(client.query("idle", curves=True).to_html(history=client.history("idle", step="1h")))
    assert "Every metric is undefined: there are no rows" in page.inner_text("body")
    assert charts(page) == []


@pytest.mark.parametrize(("column", "advice"), [("scores", "pass curves=True"), ("predictions", "Curves need scores")])
def test_it_says_how_to_get_curves(client, show, column, advice):
    page = show(client.evaluate(eg.Binary(), labels=[0, 1], **{column: [0, 1]}).to_html())
    assert advice in section(page, "Curves").inner_text()


@pytest.mark.parametrize(
    "name", [SCRIPT, '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }} &amp;", r"$\frac{$ or $5$", "猫 قطة 🐈", "W" * 256]
)
@pytest.mark.filterwarnings("error")
def test_names_stay_text(client, show, name):
    report = multiclass(client, ["a", "b", name], 90, slices={name: [name, "other"] * 45})
    page = show(report.to_html(title=name))
    assert page.title() == page.inner_text("h1") == name
    assert page.locator(".eg-matrix tbody th").last.get_attribute("title") == name
    assert rows(section(page, "Classes"))[2][0] == name
    assert name in [row[0] for row in rows(section(page, "Slices"))]
    assert name in chart(page, "ROC curve").inner_text()


def test_characters_that_cannot_be_seen_or_saved_are_spelled_out(client, show):
    page = show(multiclass(client, ["a\tb", "a b"], 20).to_html(title="caf\udce9.csv"))
    assert page.title() == r"caf\udce9.csv"
    assert [row[0] for row in rows(section(page, "Classes"))] == [r"a\tb", "a b"]


def test_it_fits_a_phone_and_a_sheet_of_paper(client, show):
    page = show(multiclass(client, [f"class {number}" for number in range(20)]).to_html())
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
    assert page.evaluate("document.documentElement.scrollWidth") == 718


def test_what_the_page_knows_of_metrics_matches_their_declarations():
    for task, declared in TASKS.items():
        assert set(declared.headline_metrics) <= set(metrics_of(KINDS[task]()))
