"""The scores of different fits are never ranked together, and intervals and tests over folds are honest."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import datasets, metrics, model_selection
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from statsmodels.datasets import randhie

import evalgauge as eg
from evalgauge.tuning import fitting_curve, grid_search, learning_curve

FIVE = model_selection.KFold(5)
STRENGTHS = [1e-6, 1e-4, 1]


@pytest.fixture(scope="module")
def health():
    """The share of people who often saw a doctor differs between the folds, and so does each fit's intercept."""
    data = randhie.load_pandas()
    X = data.exog.to_numpy()
    return (X - X.mean(0)) / X.std(0), (data.endog > 15).to_numpy().astype(int)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
def test_curves_and_trials_have_the_areas_of_validation_curve(health, metric):
    # Many rows are equal, and rounding decides whether their scores tie.
    seen, unseen = model_selection.validation_curve(
        LogisticRegression(), *health, param_name="C", param_range=STRENGTHS, cv=FIVE, scoring=metric
    )
    options = {"task": eg.Binary(), "metric": metric, "cv": FIVE}
    curve = fitting_curve(LogisticRegression(), "C", STRENGTHS, *health, **options)
    assert [1 - fit.validation_error.value for fit in curve.fits] == pytest.approx(unseen.mean(1), abs=1e-4)
    assert [1 - fit.bias_error.value for fit in curve.fits] == pytest.approx(seen.mean(1), abs=1e-4)
    search = grid_search(LogisticRegression(), {"C": STRENGTHS}, *health, **options)
    assert [trial.report[metric].value for trial in search.trials] == pytest.approx(unseen.mean(1), abs=1e-4)
    assert "INVERTED_SCORES" not in {each.code for trial in search.trials for each in trial.report.warnings}
    assert not search.best.report.slices
    assert search.trials[0].report["roc_auc"].value == pytest.approx(0.69, abs=0.005)


def test_a_learning_curve_ends_at_the_cross_validated_area(health):
    model = LogisticRegression(C=1e-6)
    curve = learning_curve(model, *health, task=eg.Binary(), cv=FIVE, sizes=[0.5, 1.0])
    expected = model_selection.cross_val_score(model, *health, cv=FIVE, scoring="roc_auc").mean()
    assert 1 - curve.validation_error.value == pytest.approx(expected)
    assert curve.fits[0].validation_error.value == pytest.approx(1 - expected, abs=0.03)


class Shifted:
    """Ranks by the first feature, on a scale that differs from fit to fit by `shift`."""

    classes_ = (0, 1)

    def __init__(self, shift):
        self.shift = shift

    def fit(self, X, y):
        self.offset = self.shift * np.sin(X.sum())

    def decision_function(self, X):
        return X[:, 0] + self.offset

    def predict(self, X):
        return X[:, 0] > 0.5


def test_a_scale_that_differs_between_fits_does_not_cost_the_simplest_its_place():
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    X = (y + random.normal(size=1000))[:, None]
    search = grid_search(Shifted, {"shift": [0, 50]}, X, y, task=eg.Binary(), complexity=lambda own: -own["shift"])
    assert search.simplest.params == {"shift": 50}


def test_each_class_has_the_mean_of_its_areas():
    X, y = datasets.load_wine(return_X_y=True)
    X, cv = X[:, :2], model_selection.StratifiedKFold(4)
    report = grid_search(GaussianNB(), {}, X, y, task=eg.Multiclass(), cv=cv).best.report
    scores = model_selection.cross_val_predict(GaussianNB(), X, y, cv=cv, method="predict_proba")
    by_fold = [metrics.roc_auc_score(np.eye(3)[y[own]], scores[own], average=None) for _, own in cv.split(X, y)]
    assert [each["roc_auc"].value for each in report.classes.values()] == pytest.approx(np.mean(by_fold, 0))
    weighted = model_selection.cross_val_score(GaussianNB(), X, y, cv=cv, scoring="roc_auc_ovr_weighted").mean()
    assert report["roc_auc_weighted"].value == pytest.approx(weighted)


@pytest.mark.parametrize(("rows", "count"), [(300, 5), (80, 10)])
def test_intervals_cover_and_equal_models_seldom_differ(client, rows, count):
    random, covered, differed, runs = np.random.default_rng(0), 0, 0, 50
    labels, folds = np.arange(rows) // count % 2, np.arange(rows) % count
    for _ in range(runs):
        scores = {name: labels + random.normal(size=rows) + 3 * random.normal(size=count)[folds] for name in "ab"}
        result = client.compare(eg.Binary(score_type="raw"), labels=labels, scores=scores, folds=folds)
        auc = result.reports["a"]["roc_auc"]
        covered += auc.low <= norm.cdf(0.5**0.5) <= auc.high
        differed += result.winner is not None
    assert covered >= 0.92 * runs
    assert differed <= 0.08 * runs


def test_a_better_model_is_found_whatever_its_scale_in_each_fold(client, server):
    random = np.random.default_rng(0)
    labels, folds, noise = random.integers(2, size=1000), np.arange(1000) % 5, random.normal(size=1000)
    question = {"labels": labels, "scores": {"good": 1.2 * labels + noise + 9 * folds, "poor": labels + noise}}
    result = client.compare(eg.Binary(score_type="raw"), **question, folds=folds)
    assert result.winner == "good"
    assert result.reports["good"].slices["fold"][3].rows == 200
    with server.client() as remote:
        assert remote.compare(eg.Binary(score_type="raw"), **question, folds=folds).differences == result.differences


def test_repeating_the_folds_does_not_narrow_an_interval():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    once = list(model_selection.KFold(4, shuffle=True, random_state=0).split(X))
    widths = []
    for cv in (once, once * 5):
        options = {"task": eg.Binary(), "cv": cv}
        auc = grid_search(GaussianNB(), {}, X[:, :2], y, **options).best.report["roc_auc"]
        fit = fitting_curve(GaussianNB(), "var_smoothing", [1e-9, 1], X[:, :2], y, **options).fits[0]
        widths.append([each.high - each.low for each in (auc, fit.bias_error, fit.validation_error)])
    assert widths[1] == pytest.approx(widths[0], rel=0.1)


@pytest.mark.parametrize("metric", ["mse", "r2"])
def test_folds_of_one_row_still_give_a_curve(metric):
    X, y = (each[:40] for each in datasets.load_diabetes(return_X_y=True))
    cv = model_selection.LeaveOneOut()
    curve = fitting_curve(Ridge(), "alpha", [0.1, 100], X, y, task=eg.Regression(), metric=metric, cv=cv)
    squares = (model_selection.cross_val_predict(Ridge(0.1), X, y, cv=cv) - y) ** 2
    error = curve.fits[0].validation_error
    assert error.value == pytest.approx(squares.mean() / (y.var() if metric == "r2" else 1))
    assert metric == "r2" or error.std_error == pytest.approx(squares.std(ddof=1) / 40**0.5)


def test_folds_of_one_row_do_not_pass_accuracy_off_as_balanced():
    X, y, options = np.zeros((20, 1)), np.arange(20) < 4, {"task": eg.Binary(), "cv": model_selection.LeaveOneOut()}
    curve = fitting_curve(DummyClassifier(), "strategy", ["prior", "most_frequent"], X, y, **options)
    assert (curve.metric, curve.validation_error.value) == ("balanced_accuracy", 0.5)
    with pytest.raises(eg.InvalidInput, match="roc_auc is undefined on a fold"):
        grid_search(DummyClassifier(), {}, X, y, **options)


def test_an_area_that_no_fold_has_is_undefined(client):
    labels = [0, 0, 1, 1]
    result = client.compare(eg.Binary(), labels=labels, scores={"a": [0.1, 0.2, 0.8, 0.9]}, folds=labels)
    assert "in each fold" in result.reports["a"]["roc_auc"].reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"curves": True}, "different fits"),
        ({"repeats": [0, 0, 2, 0]}, "true or false"),
        ({"repeats": [True] * 4}, "first occurs"),
        ({"folds": None, "repeats": [False] * 4}, "folds take"),
        ({"folds": [0, 1]}, "rows"),
    ],
)
def test_bad_folds_are_refused(client, arguments, message):
    question = {"labels": [0, 1, 0, 1], "scores": {"a": [0.1, 0.6, 0.2, 0.9]}, "folds": [0, 0, 1, 1]}
    with pytest.raises(eg.InvalidInput, match=message):
        client.compare(eg.Binary(), **question | arguments)
