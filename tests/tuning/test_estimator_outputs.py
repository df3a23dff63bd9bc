"""Signs and columns of scores, precomputed kernels, sparse labels, and tuned thresholds."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import base, datasets, metrics, model_selection
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, IsolationForest, StackingClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier, LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.validation import check_is_fitted

import evalgauge as eg
from evalgauge import testing
from evalgauge.tuning import fitting_curve, grid_search, learning_curve

X, Y = datasets.make_classification(200, 6, weights=[0.7], flip_y=0.1, random_state=0)
TAGS = np.column_stack([Y, X[:, 0] > 0, X[:, 1] > 1]).astype(int)
CV = model_selection.KFold(3, shuffle=True, random_state=0)
IS_OUTLIER = np.arange(200) % 10 == 0
WITH_OUTLIERS, INLIER = X + 30 * IS_OUTLIER[:, None] * np.sign(X), np.where(IS_OUTLIER, -1, 1)
FOREST = IsolationForest(n_estimators=10, random_state=0)


def score(estimator, data, task, metric):
    return grid_search(estimator, {}, *data, task=task, metric=metric, cv=CV).best.score


def their_score(estimator, data, scoring):
    return model_selection.cross_val_score(estimator, *data, scoring=scoring, cv=CV, error_score="raise").mean()


@pytest.mark.parametrize(
    "task", [eg.Binary(-1, 1), eg.Binary(positive=-1), eg.Binary(1, -1), eg.Multiclass(classes=[1, -1])]
)
@pytest.mark.parametrize(
    "detector", [FOREST, make_pipeline(StandardScaler(), FOREST), LocalOutlierFactor(novelty=True)]
)
def test_an_outlier_detector_ranks_outliers_first(detector, task):
    assert score(detector, (WITH_OUTLIERS, INLIER), task, "roc_auc") == 1


def test_the_search_picks_the_detector_that_works():
    search = grid_search(FOREST, {"max_samples": [2, 100]}, WITH_OUTLIERS, INLIER, task=eg.Binary(-1, 1))
    assert search.best.params == {"max_samples": 100}
    testing.assert_quality(search.model, WITH_OUTLIERS, INLIER, task=eg.Binary(-1, 1), at_least={"roc_auc": 1})


@pytest.mark.parametrize("task", [eg.Binary(), eg.Binary(threshold=0, score_type="raw")])
def test_outliers_that_are_labelled_1_are_refused(task):
    with pytest.raises(eg.InvalidInput, match="predicts -1 for an outlier"):
        score(FOREST, (WITH_OUTLIERS, IS_OUTLIER), task, "roc_auc")


@pytest.mark.parametrize("estimator", [LogisticRegression(), make_pipeline(StandardScaler(), LinearSVC())])
@pytest.mark.parametrize(("negative", "positive"), [(1, 0), ("z", "a"), ("a", "z"), (True, False), (10, 9)])
def test_any_class_may_be_the_positive_one(estimator, negative, positive):
    labels = np.where(Y, positive, negative)
    found = score(estimator, (X, labels), eg.Binary(positive=positive), "average_precision")
    assert found == pytest.approx(their_score(estimator, (X, Y), "average_precision"))


def macro_auc(model, X, y):
    return metrics.roc_auc_score(y[:, None] == model.classes_, model.decision_function(X))


@pytest.mark.parametrize(
    ("classes", "wrap"),
    [
        (3, lambda svc: svc),
        (4, lambda svc: svc),
        (3, lambda svc: make_pipeline(StandardScaler(), svc)),
        (3, lambda svc: model_selection.GridSearchCV(make_pipeline(svc), {}, cv=2)),
        (3, lambda svc: RFE(svc, step=3)),
        (3, lambda svc: BaggingClassifier(svc, 1, random_state=0)),
        (3, lambda svc: StackingClassifier([("ridge", RidgeClassifier())], svc, cv=2)),
        (3, OneVsRestClassifier),
        (3, lambda svc: AdaBoostClassifier(svc, n_estimators=2, random_state=0)),
    ],
)
def test_one_vs_one_margins_score_as_one_vs_rest(classes, wrap):
    data = datasets.make_classification(150, 6, n_informative=4, n_classes=classes, class_sep=2, random_state=0)
    ovo, ovr = (wrap(SVC(kernel="linear", decision_function_shape=shape)) for shape in ("ovo", "ovr"))
    task = eg.Multiclass(classes=range(classes)[::-1], score_type="raw")
    assert score(ovo, data, task, "roc_auc") == pytest.approx(their_score(ovr, data, macro_auc))


KERNEL, DISTANCES = metrics.pairwise.rbf_kernel(X), metrics.pairwise_distances(X)


@pytest.mark.parametrize(
    ("estimator", "name", "values", "matrix"),
    [
        (SVC(kernel="precomputed"), "C", [0.1, 10], KERNEL),
        (SVC(), "kernel", ["precomputed", "linear"], KERNEL),
        (make_pipeline(SVC(kernel="precomputed")), "svc__C", [0.1, 10], pd.DataFrame(KERNEL)),
        (KNeighborsClassifier(metric="precomputed"), "n_neighbors", [3, 9], DISTANCES),
    ],
)
def test_a_precomputed_matrix_is_cut_both_ways(estimator, name, values, matrix):
    models = [base.clone(estimator).set_params(**{name: value}) for value in values]
    expected = [their_score(model, (np.asarray(matrix), Y), "roc_auc") for model in models]
    search = grid_search(estimator, {name: values}, matrix, Y, task=eg.Binary(), cv=CV)
    curve = fitting_curve(estimator, name, values, matrix, Y, task=eg.Binary(), cv=CV)
    assert [trial.score for trial in search.trials] == pytest.approx(expected)
    assert [1 - fit.validation_error.value for fit in curve.fits] == pytest.approx(expected)
    assert not curve.warnings


def test_a_kernel_with_its_own_validation_and_test_rows():
    def results(model, rows):
        train, validation, test = ((rows[own], Y[own]) for own in np.split(np.arange(200), [120, 160]))
        options = {"task": eg.Binary(), "validation": validation}
        search = grid_search(model, {}, *train, test=test, **options)
        curve = learning_curve(model, *train, sizes=[50, 120], **options)
        return search.best.score, search.test_report["roc_auc"].value, curve.fits[0].validation_error.value

    assert results(SVC(kernel="precomputed"), X @ X[:120].T) == pytest.approx(results(SVC(kernel="linear"), X))


@pytest.mark.parametrize(
    ("matrix", "resample", "message"), [(X, None, "200 training rows"), (KERNEL, "both", "weight")]
)
def test_a_kernel_that_cannot_be_cut_is_refused(matrix, resample, message):
    with pytest.raises(eg.InvalidInput, match=message):
        grid_search(SVC(kernel="precomputed"), {}, matrix, Y, task=eg.Binary(), resample=resample)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array, lambda y: pd.DataFrame(y, columns=[*"cab"])])
@pytest.mark.parametrize("inner", [LogisticRegression(solver="liblinear"), LinearSVC()])
def test_multilabel_rows_in_any_form(form, inner):
    model, data = OneVsRestClassifier(inner), (sparse.csc_matrix(X), form(TAGS))
    for metric in ("f1_micro", "roc_auc"):
        assert score(model, data, eg.Multilabel(), metric) == pytest.approx(their_score(model, (X, TAGS), metric))
    curve = learning_curve(model, *data, task=eg.Multilabel(), cv=CV, sizes=[0.5, 1.0])
    assert 1 - curve.validation_error.value == pytest.approx(their_score(model, (X, TAGS), "f1_micro"), abs=0.01)


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
@pytest.mark.parametrize(("labels", "task"), [(Y, eg.Binary()), (TAGS, eg.Multilabel())])
def test_probabilities_that_round_to_0_and_1_do_not_lower_the_areas(labels, task, metric):
    model, data = OneVsRestClassifier(SGDClassifier(loss="modified_huber", random_state=0)), (100 * X, labels)
    search = grid_search(model, {}, *data, task=task, metric=metric, cv=CV, test=data)
    curve = fitting_curve(model, "estimator__alpha", [1e-4, 1], *data, task=task, metric=metric, cv=CV)
    found = search.best.score, search.best.report[metric].value, 1 - curve.fits[0].validation_error.value
    assert found == pytest.approx([their_score(model, data, metric)] * 3)
    assert search.test_report[metric].value == pytest.approx(metrics.get_scorer(metric)(search.model, *data))
    assert labels.ndim == 2 or search.best.report["log_loss"].value > 0
    assert score(model, data, type(task)(score_type="probability"), metric) < search.best.score - 0.01


def probability(model, X):
    return model.predict_proba(X)[:, 1]


@pytest.mark.parametrize(
    ("estimator", "labels", "task", "threshold", "expected"),
    [
        (LogisticRegression(), Y, eg.Binary(), 0.2, lambda own: probability(own, X) >= 0.2),
        (LinearSVC(), Y, eg.Binary(), -0.4, lambda own: own.decision_function(X) >= -0.4),
        (LogisticRegression(), Y, eg.Binary(score_type="logit"), 0.2, lambda own: probability(own, X) >= 0.2),
        (
            make_pipeline(StandardScaler(), LogisticRegression()),
            np.where(Y, "bad", "good"),
            eg.Binary(positive="bad"),
            0.2,
            lambda own: np.where(probability(own, X) <= 0.8, "bad", "good"),
        ),
        (FOREST, 1 - 2 * Y, eg.Binary(-1, 1), 0.05, lambda own: np.where(own.decision_function(X) <= -0.05, -1, 1)),
        (
            MultiOutputClassifier(LogisticRegression()),
            TAGS,
            eg.Multilabel(),
            0.2,
            lambda own: np.transpose([each[:, 1] >= 0.2 for each in own.predict_proba(X)]),
        ),
        (OneVsRestClassifier(LinearSVC()), TAGS, eg.Multilabel(), -0.4, lambda own: own.decision_function(X) >= -0.4),
    ],
)
def test_the_model_applies_its_threshold(estimator, labels, task, threshold, expected):
    search = grid_search(estimator, {"threshold": [threshold]}, X, labels, task=task, cv=CV, test=(X, labels))
    plain = base.clone(estimator).fit(X, labels)
    right = expected(plain)
    assert (right != plain.predict(X)).any()
    model = search.model
    for each in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model), base.clone(model).fit(X, labels)):
        check_is_fitted(each)
        assert each.predict(X).tolist() == right.tolist()
    assert model.score(X, labels) == metrics.accuracy_score(labels, right)
    assert model.n_features_in_ == 6
    if labels.ndim == 1:
        assert search.test_report["accuracy"].value == pytest.approx(model.score(X, labels))


def test_the_thresholded_model_gets_its_score_from_scikit_learn_too():
    search = grid_search(LogisticRegression(), {"threshold": [0.1, 0.3, 0.9]}, X, Y, task=eg.Binary(), cv=CV)
    assert their_score(search.model, (X, Y), "f1") == pytest.approx(search.best.score)
    again = model_selection.GridSearchCV(make_pipeline(search.model), {"thresholdedmodel__C": [1]}, scoring="f1", cv=CV)
    assert again.fit(X, Y).best_score_ == pytest.approx(search.best.score)


def test_the_threshold_of_the_task_is_applied_too():
    model = grid_search(LogisticRegression(), {}, X, Y, task=eg.Binary(threshold=0.1), cv=CV).model
    assert model.predict(X).tolist() == (probability(model, X) >= 0.1).tolist()
    assert type(grid_search(LogisticRegression(), {}, X, Y, task=eg.Binary(), cv=CV).model) is LogisticRegression


@pytest.mark.parametrize("task", [eg.Binary(), eg.Binary(score_type="raw")])
def test_a_model_with_only_margins_is_judged_by_its_own_decisions(task):
    assert score(LinearSVC(), (X, Y), task, "f1") == pytest.approx(their_score(LinearSVC(), (X, Y), "f1"))
