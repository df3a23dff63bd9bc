"""Every estimator of scikit-learn that builds with its defaults gets scikit-learn's own scores, or a clear refusal."""

import warnings

import numpy as np
import pytest
from sklearn import base, datasets, metrics, model_selection
from sklearn.utils import all_estimators

import evalgauge as eg
from evalgauge.tuning import fitting_curve, grid_search

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore::FutureWarning", "ignore::UserWarning")

# Why these cannot be scored on the data below. `cross_validate` cannot score them either.
REFUSED = {
    "CCA": "n_components",
    "PLSCanonical": "n_components",
    "IsotonicRegression": "1 feature",
    "MultiTaskElasticNet": "mono-task",
    "MultiTaskElasticNetCV": "mono-task",
    "MultiTaskLasso": "mono-task",
    "MultiTaskLassoCV": "mono-task",
    "SelfTrainingClassifier": "'estimator' parameter",
    "LocalOutlierFactor": "novelty=True",
}
# Fewer rounds, to keep the test quick.
QUICK = {"n_estimators": 5, "max_iter": 10, "Cs": 2, "max_trials": 10, "max_subpopulation": 50}
CV = model_selection.KFold(2, shuffle=True, random_state=0)


def with_defaults(kind):
    built = []
    for _, make in all_estimators(kind) if kind else all_estimators():
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                estimator = make()
        except TypeError:
            continue
        if kind or (hasattr(estimator, "fit_predict") and base.is_outlier_detector(estimator)):
            params = estimator.get_params()
            quick = {name: value for name, value in QUICK.items() if params.get(name) is not None}
            fixed = {name: value for name, value in {"cv": 2, "random_state": 0}.items() if name in params}
            built.append(estimator.set_params(**quick, **fixed))
    return built


def classes(count):
    X, y = datasets.make_classification(90, 4, n_informative=3, n_redundant=0, n_classes=count, random_state=1)
    # Naive Bayes takes counts, and each fold must have seen the highest. A radius of 1 must hold a neighbour.
    return np.clip(X + 2, 0, 3.9) / 4 * 1.2, y


def regression():
    X, y = datasets.make_regression(90, 6, noise=20, random_state=0)
    return X / 8, 1 + (y - y.min()) / y.std()


def outliers():
    X, y = classes(2)
    return X * np.where(y, 1, 1.5)[:, None], np.where(y, 1, -1)


def one_vs_rest_auc(model, X, y):
    """The scorer "roc_auc_ovr" takes no decision function."""
    scores = model.predict_proba(X) if hasattr(model, "predict_proba") else model.decision_function(X)
    return metrics.roc_auc_score(y[:, None] == model.classes_, scores)


def outlier_auc(model, X, y):
    return metrics.roc_auc_score(y == -1, -model.decision_function(X))


def scorers(estimator, kind):
    """By our name. The first one decides."""
    if kind == "regression":
        return {"r2": "r2", "mae": metrics.make_scorer(metrics.mean_absolute_error)}
    if kind == "outliers":
        return {"roc_auc": outlier_auc, "accuracy": "accuracy"}
    found = {"accuracy": "accuracy"}
    if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
        ranked = {"roc_auc": "roc_auc", "average_precision": "average_precision"}
        found = (ranked if kind == "binary" else {"roc_auc": one_vs_rest_auc}) | found
    if hasattr(estimator, "predict_proba"):
        found["log_loss"] = metrics.make_scorer(metrics.log_loss, response_method="predict_proba")
    return found


CLASSIFIERS, REGRESSORS, DETECTORS = map(with_defaults, ("classifier", "regressor", None))
KINDS = {
    "binary": (CLASSIFIERS, eg.Binary(), classes(2)),
    "multiclass": (CLASSIFIERS, eg.Multiclass(), classes(3)),
    "regression": (REGRESSORS, eg.Regression(), regression()),
    "outliers": (DETECTORS, eg.Binary(positive=-1, negative=1), outliers()),
}
CASES = [
    pytest.param(estimator, kind, id=f"{type(estimator).__name__}-{kind}")
    for kind, (estimators, _, _) in KINDS.items()
    for estimator in estimators
]


def test_the_lists_are_whole():
    assert (len(CLASSIFIERS) >= 30, len(REGRESSORS) >= 45, len(DETECTORS) >= 5) == (True, True, True)
    assert REFUSED.keys() <= {type(each).__name__ for each in CLASSIFIERS + REGRESSORS + DETECTORS}


@pytest.mark.parametrize(("estimator", "kind"), CASES)
def test_it_gets_the_scores_of_cross_validate(client, estimator, kind):
    _, task, data = KINDS[kind]
    scoring = scorers(estimator, kind)
    metric = next(iter(scoring))
    options = {"task": task, "metric": metric, "cv": CV, "client": client}

    def search():
        return grid_search(estimator, {}, *data, **options)

    def curve():
        # No parameter is common to all estimators, so both steps are the same model.
        return fitting_curve(lambda step: base.clone(estimator), "step", [1, 2], *data, **options)

    def theirs():
        return model_selection.cross_validate(
            estimator, *data, scoring=scoring, cv=CV, return_train_score=True, error_score="raise"
        )

    if reason := REFUSED.get(type(estimator).__name__):
        for ours in (search, curve):
            with pytest.raises(eg.InvalidInput, match=reason):
                ours()
        with pytest.raises((ValueError, AttributeError)):
            theirs()
        return
    expected = {name: np.mean(values) for name, values in theirs().items()}
    best, fit = search().best, curve().fits[0]
    assert best.score == pytest.approx(expected[f"test_{metric}"])
    assert 1 - fit.validation_error.value == pytest.approx(expected[f"test_{metric}"])
    assert 1 - fit.bias_error.value == pytest.approx(expected[f"train_{metric}"])
    # The folds are of one size, so a mean over all rows is also the mean over the folds.
    for name in scoring.keys() - {"r2"}:
        assert best.report[name].value == pytest.approx(expected[f"test_{name}"]), name
