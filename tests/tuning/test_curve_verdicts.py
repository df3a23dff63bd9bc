"""A curve's verdict agrees with its own table, and with a search on the same folds."""

import numpy as np
import pytest
from sklearn import datasets, model_selection
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import evalgauge as eg
from evalgauge.tuning import fitting_curve, grid_search, learning_curve

DIGITS = tuple(each[:500] for each in datasets.load_digits(return_X_y=True))
DIABETES = datasets.load_diabetes(return_X_y=True)
CANCER = scale(datasets.load_breast_cancer().data), datasets.load_breast_cancer().target
CV = model_selection.KFold(3, shuffle=True, random_state=0)
TREE = DecisionTreeRegressor(random_state=0)
TO_SIMPLIFY = {"Regularise more.", "Use fewer features, or a simpler model."}


@pytest.mark.parametrize(
    ("estimator", "name", "simplest_first", "data", "task"),
    [
        (SVC(), "C", [0.2, 1, 10], DIGITS, eg.Multiclass()),
        (KNeighborsClassifier(), "n_neighbors", [100, 25, 1], DIGITS, eg.Multiclass()),
        (LogisticRegression(), "C", [1e-4, 1, 1e4], CANCER, eg.Binary()),
        (Ridge(), "alpha", [10, 1, 0.1, 1e-3], DIABETES, eg.Regression()),
        (TREE, "max_depth", [1, 2, 6, None], DIABETES, eg.Regression()),
        (RandomForestRegressor(random_state=0), "n_estimators", [1, 10], DIABETES, eg.Regression()),
    ],
)
def test_a_fitting_curve_agrees_with_the_search(estimator, name, simplest_first, data, task):
    curve = fitting_curve(estimator, name, simplest_first, *data, task=task, cv=CV)
    search = grid_search(estimator, {name: simplest_first}, *data, task=task, metric=curve.metric, cv=CV)
    errors = [1 - trial.score if search.higher_is_better else trial.score for trial in search.trials]
    assert [fit.validation_error.value for fit in curve.fits] == pytest.approx(errors)
    simplest, optimum, best = map(
        simplest_first.index, (search.simplest.params[name], curve.optimum, search.best.params[name])
    )
    assert simplest <= optimum <= best
    assert curve.fit == "good"
    assert not TO_SIMPLIFY & set(curve.remedies)
    assert curve.fits[0].fit == "underfit"
    assert "overfit" not in [fit.fit for fit in curve.fits[:optimum]]
    assert "underfit" not in [fit.fit for fit in curve.fits[optimum:]]
    backwards = fitting_curve(estimator, name, simplest_first[::-1], *data, task=task, cv=CV)
    assert (backwards.fits[::-1], backwards.verdict) == (curve.fits, curve.verdict)


def test_a_classifier_that_is_nearly_always_right_is_not_overfit(client):
    X, y = datasets.load_digits(return_X_y=True)
    model = SVC(C=10).fit(X[::2], y[::2])
    seen, unseen = ({"labels": y[at::2], "predictions": model.predict(X[at::2])} for at in (0, 1))
    assert client.diagnose(eg.Multiclass(), training=seen, validation=unseen).fit == "good"
    assert client.diagnose(eg.Multiclass(), training=seen, validation=unseen, target=0.999).fit == "overfit"


def test_high_accuracy_on_a_rare_class_does_not_hide_overfitting(client):
    labels = np.arange(5000) % 100 == 0
    seen, unseen = {"labels": labels, "predictions": labels}, {"labels": labels, "predictions": labels * 0}
    assert client.diagnose(eg.Binary(), training=seen, validation=unseen, metric="accuracy").fit == "overfit"


def test_an_optimum_at_either_end_points_beyond_it():
    deep = fitting_curve(TREE, "max_depth", [5, 10, None], *DIABETES, task=eg.Regression(), cv=CV)
    assert (deep.optimum, deep.fit) == (5, "overfit")
    assert "simpler" in deep.remedies[0]
    stiff = fitting_curve(Ridge(), "alpha", [1, 10, 100], *DIABETES, task=eg.Regression(), cv=CV)
    assert stiff.optimum == 1
    assert "more flexible" in stiff.remedies[0]


def test_less_regularisation_is_not_advised_where_it_was_tried():
    curve = fitting_curve(Ridge(), "alpha", [1e-3, 0.1], *DIABETES, task=eg.Regression(), metric="r2", target=0.9)
    assert (curve.optimum, curve.fit) == (0.1, "underfit")
    assert curve.remedies == ["Add features, or combinations of them.", "Try another kind of model."]


def test_a_step_whose_metric_is_undefined_is_left_out():
    model = LogisticRegression()
    with pytest.warns(UserWarning, match="1e-09 is left out.*precision is undefined"):
        curve = fitting_curve(model, "C", [1e-9, 0.1, 1], *CANCER, task=eg.Binary(0, 1), metric="precision")
    assert [fit.step for fit in curve.fits] == [0.1, 1]


def test_more_data_is_not_advised_where_the_curve_is_flat():
    random = np.random.default_rng(0)
    noise = random.normal(size=(1000, 3)), random.integers(2, size=1000)
    curve = learning_curve(DecisionTreeClassifier(random_state=0), *noise, task=eg.Binary(), cv=CV)
    assert (curve.fit, curve.more_data_helps) == ("overfit", False)
    assert "Train on more rows." not in curve.remedies


def test_more_data_is_advised_where_the_curve_falls():
    curve = learning_curve(DecisionTreeClassifier(random_state=0), *DIGITS, task=eg.Multiclass(), cv=CV)
    assert (curve.more_data_helps, curve.remedies[0]) == (True, "Train on more rows.")


@pytest.mark.parametrize(
    ("cv", "groups", "most"),
    [
        (model_selection.TimeSeriesSplit(), None, 5000),
        (model_selection.LeaveOneGroupOut(), np.repeat([0, 1, 2], [5000, 600, 400]), 5600),
        (3, np.repeat([0, 1, 2], [5000, 600, 400]), 5600),
    ],
)
def test_a_learning_curve_on_uneven_folds_uses_the_rows_that_there_are(cv, groups, most):
    X, y = datasets.make_regression(6000, 4, noise=30, random_state=0)
    curve = learning_curve(LinearRegression(), X, y, task=eg.Regression(), cv=cv, groups=groups)
    splitter = model_selection.GroupKFold(3) if cv == 3 else cv
    scores = model_selection.cross_val_score(
        LinearRegression(), X, y, cv=splitter, groups=groups, scoring="neg_mean_squared_error"
    )
    assert (curve.step, curve.validation_error.value) == (most, pytest.approx(-scores.mean()))
    assert f"from 1,000 to {most:,} training rows" in curve.verdict


def test_counts_of_rows_may_go_up_to_the_largest_fold():
    X, y = datasets.make_classification(600, random_state=0)
    options = {"task": eg.Binary(), "cv": model_selection.TimeSeriesSplit()}
    assert learning_curve(GaussianNB(), X, y, sizes=[50, 400], **options).step == 400
    with pytest.raises(eg.InvalidInput, match="from 1 to 500 rows"):
        learning_curve(GaussianNB(), X, y, sizes=[50, 501], **options)
