import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import evalgauge as eg
from evalgauge._results.result import Drawable
from evalgauge.tuning import grid_search

from .reading import chart, charts, headings, marks, rows, section
from .samples import SCRIPT

pytestmark = pytest.mark.filterwarnings("error")


def candidates(count):
    """Each is worse than the one before."""
    random = np.random.default_rng(0)
    labels = random.random(2000) < 0.5
    names = [SCRIPT, *(f"model {number}" for number in range(1, count))]
    logits = {name: labels * 3 / (1 + at) + random.normal(size=2000) for at, name in enumerate(names)}
    return {"labels": labels, "scores": {name: 1 / (1 + np.exp(-logits[name])) for name in reversed(names)}}


def polynomial_fit(degree, size=40):
    random = np.random.default_rng(1)
    x = random.uniform(-1, 1, 3000)
    y = 4 * x**3 - 2 * x + random.normal(0, 0.3, 3000)
    model = np.polynomial.Polynomial.fit(x[:size], y[:size], degree)
    return tuple({"labels": y[part], "predictions": model(x[part])} for part in (slice(size), slice(2000, None)))


@pytest.mark.parametrize("count", [2, 20])
def test_a_comparison_leads_with_the_winner(client, show, count):
    result = client.compare(eg.Binary(), **candidates(count), curves=True)
    page = show(result.to_html())
    assert headings(page)[0] == "Warnings"
    assert section(page, "Warnings").inner_text().count("MISCALIBRATED") == 1
    assert result.verdict in page.inner_text("body")
    assert rows(section(page, "Candidates"))[0][0] == f"{SCRIPT} best"
    pairs = {row[0]: row[1:3] for row in rows(section(page, "Differences in roc_auc"))}
    difference = result.difference("roc_auc", SCRIPT, "model 1")
    assert len(pairs) == count - 1
    assert pairs[f"{SCRIPT} minus model 1"] == [f"{difference:.4f}", f"{difference.low:.4f} to {difference.high:.4f}"]
    assert chart(page, "ROC curve").locator(".series").count() == count


def test_a_comparison_of_versions_with_no_rows(client, show):
    client.register("fraud", eg.Binary())
    for version in "ab":
        client.record("fraud", version=version, ids=[version], scores=[0.5])
    page = show(client.compare_versions("fraud", versions=["a", "b"], curves=True).to_html())
    assert [row[:3] for row in rows(section(page, "Candidates"))] == [["a", "0", "undefined"], ["b", "0", "undefined"]]


def test_a_ceiling_marks_the_weak_link(client, show):
    labels, small, large = np.random.default_rng(0).normal(size=(3, 500))
    outputs = {"as it is": labels + small / 5 + large, "检测 $x$": labels + large, SCRIPT: labels}
    page = show(client.ceiling(eg.Regression(), labels=labels, predictions=outputs).to_html())
    assert [row[0] for row in rows(page)] == ["as it is", "检测 $x$", f"{SCRIPT} weak link"]
    assert {"检测 $x$", "<script>alert…"} <= set(page.locator("svg text").all_text_contents())


def test_a_blend_shows_its_weights(client, show):
    labels, a, b = np.random.default_rng(0).normal(size=(3, 500))
    result = client.blend(eg.Regression(), labels=labels, predictions={"a": labels + a, SCRIPT: labels + 2 * b})
    shown = rows(section(show(result.to_html()), "Weights"))
    assert shown == [[name, f"{weight:.1%}"] for name, weight in result.weights.items()]


def test_a_fitting_curve_marks_its_optimum(client, show):
    result = client.diagnose(eg.Regression(), complexities={degree: polynomial_fit(degree) for degree in (9, 1, 3, 2)})
    page = show(result.to_html())
    assert marks(chart(page, "Error by complexity"))[0] == pytest.approx((3, result.validation_error.value), abs=0.02)
    assert [row[0] for row in rows(page)] == ["9", "1", "3 optimum", "2"]


@pytest.mark.parametrize("steps", [(1, 3, 19), (1e-6, 1, 1e6), (2, 8, None), ((8,), (8, 8), (8, 8, 8))])
def test_a_fitting_curve_over_any_settings_with_a_fit_that_runs_wild(client, show, steps):
    fits = {step: polynomial_fit(degree, 20) for step, degree in zip(steps, (1, 3, 19), strict=True)}
    page = show(client.diagnose(eg.Regression(), complexities=fits).to_html())
    assert "mse (logarithmic)" in chart(page, "Error by complexity").inner_text()


def test_a_learning_curve(client, show):
    result = client.diagnose(eg.Regression(), sizes={size: polynomial_fit(8, size) for size in (30, 100, 300)})
    drawn = marks(chart(show(result.to_html()), "Error by training rows"), ".series use")
    errors = [fit.validation_error.value for fit in result.fits] + [fit.bias_error.value for fit in result.fits]
    assert drawn[:, 1] == pytest.approx(errors, abs=0.002)


def test_a_diagnosis_lists_its_remedies(client, show):
    training, validation = polynomial_fit(19, 20)
    result = client.diagnose(eg.Regression(), training=training, validation=validation, features=19)
    page = show(result.to_html())
    assert (headings(page), charts(page)) == (["Warnings", "Errors", "What to try"], [])
    assert result.remedies[0] in section(page, "What to try").inner_text()


def test_a_grid_search_with_a_failed_trial(client, show):
    X, y = make_classification(400, flip_y=0.2, random_state=0)
    grid = {"max_depth": [1, 4, None], "criterion": ["gini", "entropy", SCRIPT], "threshold": [0.3, 0.5]}
    model = DecisionTreeClassifier(random_state=0)
    result = grid_search(model, grid, X[:300], y[:300], task=eg.Binary(), cv=3, test=(X[300:], y[300:]), client=client)
    page = show(result.to_html())
    assert charts(page) == ["f1 by criterion", "f1 by max_depth", "f1 by threshold"]
    assert marks(chart(page, "f1 by threshold"))[0] == pytest.approx(
        (result.best.threshold, result.best.score), abs=0.005
    )
    trials, cells = rows(section(page, "Trials")), result.best.report.confusion
    assert (len(trials), trials[0][0], trials[0][4:6]) == (12, "best", [f"{cells.tp:.0f}", f"{cells.fp:.0f}"])
    assert [(SCRIPT in error, count) for error, count, _ in rows(section(page, "Failed trials"))] == [(True, "6")]
    tested = rows(section(page, "The final model, on the test set"))
    assert ["f1", f"{result.test_report['f1']:.4f}"] in [row[:2] for row in tested]


def test_every_result_that_offers_a_page_has_one():
    def leaves(kind):
        return [leaf for each in kind.__subclasses__() for leaf in leaves(each)] or [kind]

    assert [kind for kind in leaves(Drawable) if "_layout" not in vars(kind)] == []


@pytest.mark.parametrize(("metric", "error"), [("mae", "mae"), ("r2", "1 minus r2")])
def test_a_diagnosis_names_its_error(client, metric, error):
    training, validation = polynomial_fit(3)
    result = client.diagnose(eg.Regression(), training=training, validation=validation, metric=metric)
    assert result.to_document().scope == f"The error is {error}"
