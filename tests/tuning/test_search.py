import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets, metrics, model_selection
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import evalgauge as eg
from evalgauge.tuning import fitting_curve, grid_search, learning_curve

X, Y = datasets.make_classification(400, 8, weights=[0.75], flip_y=0.1, random_state=0)
IRIS, SPECIES = datasets.load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])[SPECIES]
TREE, DEPTHS = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 4, None]}
SCALED = make_pipeline(StandardScaler(), LogisticRegression())
FOREST = RandomForestClassifier(5, random_state=0)
SHUFFLED = model_selection.KFold(4, shuffle=True, random_state=0)
FRAME = pd.DataFrame(X, index=np.arange(400)[::-1])


@pytest.mark.parametrize(
    ("estimator", "grid", "data", "task", "metric", "scoring", "cv"),
    [
        (TREE, DEPTHS | {"criterion": ["gini", "entropy"]}, (X, Y), eg.Binary(), "f1", "f1", 5),
        (TREE, DEPTHS, (FRAME, pd.Series(Y, FRAME.index)), eg.Binary(), "roc_auc", "roc_auc", SHUFFLED),
        (TREE, DEPTHS, (pl.DataFrame(X), pl.Series(Y)), eg.Binary(), "accuracy", "accuracy", 3),
        (LinearSVC(), {"C": [1e-4, 1]}, (sparse.coo_matrix(X), list(Y)), eg.Binary(), None, "roc_auc", 3),
        (
            SCALED,
            {"logisticregression__C": [0.01, 1, 9]},
            (IRIS, NAMES),
            eg.Multiclass(),
            "log_loss",
            "neg_log_loss",
            4,
        ),
        (SCALED, [{"logisticregression": [TREE, FOREST]}, {}], (IRIS, SPECIES), eg.Multiclass(), "f1", "f1_macro", 7),
        (FOREST, DEPTHS, (X, np.column_stack([Y, X[:, 0] > 0])), eg.Multilabel(), "f1_micro", "f1_micro", 3),
        (Ridge(), {"alpha": np.logspace(-1, 3, 5)}, (X, Y), eg.Regression(), "mae", "neg_mean_absolute_error", 7),
        (Ridge(), {"alpha": [1, 99]}, (X, Y), eg.Regression(), "r2", "r2", model_selection.TimeSeriesSplit(3)),
    ],
)
def test_it_picks_what_scikit_learn_picks(estimator, grid, data, task, metric, scoring, cv):
    theirs = model_selection.GridSearchCV(estimator, grid, scoring=scoring, cv=cv).fit(*data)
    ours = grid_search(estimator, grid, *data, task=task, metric=metric, cv=cv)
    assert [trial.score for trial in ours.trials] == pytest.approx(np.abs(theirs.cv_results_["mean_test_score"]))
    assert ours.best.params == theirs.best_params_
    assert ours.model.predict(data[0]).tolist() == theirs.predict(data[0]).tolist()
    assert json.loads(json.dumps(ours.to_dict(), allow_nan=False))["best"]["score"] == ours.best.score
    assert "best" in str(ours)
    assert not hasattr(estimator, "n_features_in_")


def test_thresholds_are_searched_with_their_confusion_matrices():
    names = np.where(Y, "default", "repaid")
    task, grid = eg.Binary("default", "repaid"), {"threshold": [0.1, 0.3, 0.9]}
    search = grid_search(LogisticRegression(), grid, X, names, task=task, cv=SHUFFLED)
    risks = model_selection.cross_val_predict(LogisticRegression(), X, Y, cv=SHUFFLED, method="predict_proba")[:, 1]
    for trial in search.trials:
        assert trial.report.confusion.matrix.tolist() == metrics.confusion_matrix(Y, risks >= trial.threshold).tolist()
    assert (search.metric, search.best.threshold) == ("f1", 0.3)


class Spy:
    """Follows the conventions without scikit-learn. Its only feature is the row's number."""

    calls = []  # noqa: RUF012

    def __init__(self, cut=0):
        self.cut = cut

    def get_params(self, deep=True):
        return {"cut": self.cut}

    def set_params(self, cut):
        self.cut = cut

    def fit(self, rows, y):
        self.calls.append(("fit", rows, y))

    def predict(self, rows):
        self.calls.append(("predict", rows, None))
        return X[rows, 0] > self.cut


def test_only_training_rows_are_resampled_and_the_test_set_is_scored_once():
    Spy.calls.clear()
    train, validation, test = ((rows, Y[rows]) for rows in np.split(np.arange(400), [240, 320]))
    search = grid_search(
        Spy(), {"cut": [0, 1]}, *train, task=eg.Binary(), validation=validation, test=test, resample="over"
    )
    fits = [(rows, y) for call, rows, y in Spy.calls if call == "fit"]
    assert {(rows.max(), y.mean()) for rows, y in fits} == {(239, 0.5)}
    assert [list(rows) for _, rows, _ in Spy.calls if rows.max() >= 320] == [list(test[0])]
    assert search.best.report.classes[1].support == validation[1].sum()
    assert search.test_report["accuracy"].value == np.mean(search.model.predict(test[0]) == test[1])


def test_groups_stay_in_one_fold():
    Spy.calls.clear()
    grid_search(Spy, {"cut": [0]}, np.arange(400), Y, task=eg.Binary(), groups=np.arange(400) % 10)
    assert [len(set(rows % 10)) for call, rows, _ in Spy.calls if call == "fit"] == [8] * 5 + [10]


def test_a_row_in_several_folds_counts_once():
    repeated = model_selection.RepeatedKFold(n_splits=2, n_repeats=3, random_state=0)
    assert grid_search(TREE, {}, X, Y, task=eg.Binary(), cv=repeated).best.report.rows == 400


def test_a_candidate_that_fails_loses_no_other(capsys):
    search = grid_search(TREE, {"max_depth": [-1, 2]}, X, Y, task=eg.Binary(), progress=True)
    assert search.best.params == {"max_depth": 2}
    assert "Failed: max_depth=-1: InvalidParameterError" in str(search)
    assert "0/2" in capsys.readouterr().err
    with pytest.raises(eg.InvalidInput, match=r"Every candidate failed.*max_depth"):
        grid_search(TREE, {"max_depth": [-1, -2]}, X, Y, task=eg.Binary())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": "auc"}, "choose from"),
        ({"metric": "log_loss", "estimator": LinearSVC(), "grid": {}}, "it needs probabilities"),
        ({"grid": {"max_depth": 3}}, "list of values"),
        ({"y": Y[1:]}, "400 rows and y has 399"),
        ({"y": np.where(Y, "a", "b")}, "Binary"),
        ({"cv": 1}, "folds"),
        ({"cv": 3, "validation": (X, Y)}, "either"),
        ({"resample": "smote"}, "under"),
        ({"task": eg.Ranking()}, "task"),
    ],
)
def test_a_bad_search_is_refused(arguments, message):
    with pytest.raises(eg.InvalidInput, match=message):
        grid_search(**{"estimator": TREE, "grid": DEPTHS, "X": X, "y": Y, "task": eg.Binary()} | arguments)


def cubic(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 1))
    return x, (x**3 - x).ravel() + 0.5 * random.normal(size=rows)


def polynomial(degree):
    return make_pipeline(PolynomialFeatures(degree), StandardScaler(), LinearRegression())


def test_the_simplest_that_is_no_worse_is_found_in_any_order():
    searches = [
        grid_search(polynomial, {"degree": [7, 6, 5, 4, 3, 2, 1]}, *cubic(200, seed), task=eg.Regression())
        for seed in range(4)
    ]
    assert {search.simplest.params["degree"] for search in searches} == {3}
    assert max(search.best.params["degree"] for search in searches) > 3


def test_the_fitting_curve_of_a_cubic():
    with pytest.warns(UserWarning, match="step -1 is left out"):
        curve = fitting_curve(polynomial, "degree", [-1, 1, 2, 3, 4, 8, 15], *cubic(40), task=eg.Regression())
    assert curve.optimum in (3, 4)
    assert (curve.fits[0].fit, curve.fits[-1].fit) == ("underfit", "overfit")


def test_learning_curves():
    deep = learning_curve(TREE, X, Y, task=eg.Binary())
    assert (deep.more_data_helps, deep.fit, deep.step) == (True, "overfit", 320)
    line = learning_curve(LinearRegression(), *cubic(2000), task=eg.Regression(), validation=cubic(1000, 1))
    assert (line.more_data_helps, line.fit) == (False, "underfit")


def test_the_helpers_import_neither_scikit_learn_nor_pytest():
    code = "import sys, evalgauge.tuning, evalgauge.testing; print(*sys.modules)"
    assert not {"sklearn", "scipy", "pytest"} & {
        *subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
