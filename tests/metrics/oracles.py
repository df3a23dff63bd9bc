"""What each metric should be, from scikit-learn and pytrec_eval. None is undefined."""

import itertools
import warnings

import numpy as np
import pytrec_eval
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn import metrics as sk

RATIOS = ("precision", "recall", "f1")
AREAS = ("roc_auc", "average_precision")


def expected(case):
    """The report's metrics, and a list of each class's."""
    weights = case.columns.get("weights", np.ones(case.rows))
    columns = case.take(weights > 0).columns | {"weights": weights[weights > 0]}
    with warnings.catch_warnings(action="ignore"):
        return globals()[type(case.task).__name__.lower()](case.task, **columns)


def _defined(value):
    return None if np.isnan(value) else float(value)


def _one_class(labels, predictions, scores, weights):
    options = {"labels": [True, False], "sample_weight": weights, "zero_division": np.nan}
    precision, recall, f1, _ = sk.precision_recall_fscore_support(labels, predictions, **options)
    ratios = {"precision": precision[0], "recall": recall[0], "f1": f1[0], "specificity": recall[1]}
    metrics = {name: _defined(value) for name, value in ratios.items()} | dict.fromkeys(AREAS)
    if scores is not None and labels.any():
        metrics["average_precision"] = sk.average_precision_score(labels, scores, sample_weight=weights)
        metrics["roc_auc"] = None if labels.all() else sk.roc_auc_score(labels, scores, sample_weight=weights)
    return metrics


def _agreement(labels, predictions, weights):
    both = {"y_true": labels, "y_pred": predictions, "sample_weight": weights}
    varied = len(set(labels)) > 1 and len(set(predictions)) > 1
    return {
        "accuracy": sk.accuracy_score(**both),
        "balanced_accuracy": sk.balanced_accuracy_score(**both),
        "mcc": sk.matthews_corrcoef(**both) if varied else None,
        "kappa": _defined(sk.cohen_kappa_score(labels, predictions, sample_weight=weights)),
    }


def _calibration_error(probabilities, outcomes, weights):
    bins = sum(probabilities > edge / 10 for edge in range(1, 10))
    return np.abs(np.bincount(bins, weights * (outcomes - probabilities))).sum() / weights.sum()


def _averages(labels, predictions, by_class, weights):
    """From flags with a column per class."""
    seen = np.flatnonzero(labels.any(0) | predictions.any(0))
    metrics = {}
    for average, suffix in {"macro": "", "weighted": "_weighted", "micro": "_micro"}.items():
        values = [np.nan] * 3
        if labels.any() if average == "weighted" else len(seen):
            options = {"labels": seen, "average": average, "zero_division": np.nan if average == "micro" else 0}
            values = sk.precision_recall_fscore_support(labels, predictions, sample_weight=weights, **options)[:3]
        metrics |= {name + suffix: _defined(value) for name, value in zip(RATIOS, values, strict=True)}
    for name in AREAS:
        known = [index for index, each in enumerate(by_class) if each[name] is not None]
        values = [by_class[index][name] for index in known]
        metrics[name] = np.mean(values) if known else None
        metrics[f"{name}_weighted"] = np.average(values, weights=(weights @ labels)[known]) if known else None
    return metrics


def _each_class(labels, predictions, scores, weights):
    scores = [None] * labels.shape[1] if scores is None else scores.T
    return [_one_class(*columns, weights) for columns in zip(labels.T, predictions.T, scores, strict=True)]


def _decided(task, scores, predictions):
    if predictions is not None:
        return predictions == 1
    return (expit(scores) if task.score_type == "logit" else scores) >= task.threshold


def binary(task, labels, weights, scores=None, predictions=None):
    labels, predictions = labels == 1, _decided(task, scores, predictions)
    positive = _one_class(labels, predictions, scores, weights)
    negative = _one_class(~labels, ~predictions, None, weights)
    metrics = _agreement(labels, predictions, weights) | positive
    metrics["false_positive_rate"] = None if labels.all() else 1 - positive["specificity"]
    metrics |= dict.fromkeys(("log_loss", "brier", "calibration_error"))
    if scores is not None and task.score_type != "raw":
        if task.score_type == "logit":
            metrics["log_loss"] = -np.average(log_expit(np.where(labels, scores, -scores)), weights=weights)
            scores = expit(scores)
        else:
            metrics["log_loss"] = sk.log_loss(labels, scores, sample_weight=weights, labels=[False, True])
        metrics["brier"] = sk.brier_score_loss(labels, scores, sample_weight=weights, pos_label=True)
        metrics["calibration_error"] = _calibration_error(scores, labels, weights)
    return metrics, [{name: each[name] for name in (*RATIOS, "specificity")} for each in (negative, positive)]


def _top_k(labels, scores, weights, k):
    """scikit-learn breaks ties by column, so with ties it is the mean over all orders of the columns."""
    size = scores.shape[1]
    if k >= size:
        return 1.0
    if np.diff(np.sort(scores)).all():
        return sk.top_k_accuracy_score(labels, scores, k=k, sample_weight=weights, labels=range(size))
    found = [
        (order[np.argsort(-scores[:, order], kind="stable")[:, :k]] == labels[:, None]).any(1)
        for order in map(np.array, itertools.permutations(range(size)))
    ]
    return np.average(np.mean(found, axis=0), weights=weights)


def multiclass(task, labels, weights, scores=None, predictions=None, confidences=None):
    one_hot = np.eye(len(task.classes), dtype=bool)
    metrics = dict.fromkeys(("log_loss", "brier", "calibration_error", *(f"accuracy@{k}" for k in task.k)))
    if scores is not None:
        best = scores.argmax(1)
        metrics |= {f"accuracy@{k}": _top_k(labels, scores, weights, k) for k in task.k}
        options = {"sample_weight": weights, "labels": range(len(one_hot))}
        if task.score_type == "logit":
            metrics["log_loss"] = -np.average(log_softmax(scores, axis=1)[one_hot[labels]], weights=weights)
            scores = softmax(scores, axis=1)
        elif task.score_type == "probability":
            metrics["log_loss"] = sk.log_loss(labels, scores, **options)
        if task.score_type != "raw":
            metrics["brier"] = sk.brier_score_loss(labels, scores, **options)
            metrics["calibration_error"] = _calibration_error(scores.max(1), best == labels, weights)
    if predictions is not None:
        best = predictions[:, 0]
        for k in range(2, predictions.shape[1] + 1):
            metrics[f"accuracy@{k}"] = np.average((predictions[:, :k] == labels[:, None]).any(1), weights=weights)
    if confidences is not None:
        metrics["calibration_error"] = _calibration_error(confidences[:, 0], best == labels, weights)
    by_class = _each_class(one_hot[labels], one_hot[best], scores, weights)
    metrics |= _agreement(labels, best, weights) | _averages(one_hot[labels], one_hot[best], by_class, weights)
    return metrics, by_class


def multilabel(task, labels, weights, scores=None, predictions=None):
    labels, predictions = labels == 1, _decided(task, scores, predictions)
    by_class = _each_class(labels, predictions, scores, weights)
    metrics = {
        "accuracy": sk.accuracy_score(labels, predictions, sample_weight=weights),
        "hamming_loss": sk.hamming_loss(labels, predictions, sample_weight=weights),
    }
    return metrics | _averages(labels, predictions, by_class, weights), by_class


def quantile(values, weights, share):
    """NumPy's weighted quantile, taken from both sides so that a step gives its middle."""
    nudged = [share - 1e-12, share + 1e-12]
    return np.quantile(values, nudged, weights=weights, method="inverted_cdf").mean()


def regression(task, labels, predictions, weights):
    both = {"y_true": labels, "y_pred": predictions, "sample_weight": weights}
    errors, sized = predictions - labels, labels != 0
    metrics = {
        "mse": sk.mean_squared_error(**both),
        "rmse": sk.root_mean_squared_error(**both),
        "mae": sk.mean_absolute_error(**both),
        "r2": sk.r2_score(**both) if np.ptp(labels) else None,
        "bias": np.average(errors, weights=weights),
        "mape": None,
        "wape": None,
        "max_error": sk.max_error(labels, predictions),
        "median_absolute_error": sk.median_absolute_error(**both),
        "p95_absolute_error": quantile(np.abs(errors), weights, 0.95),
    }
    if sized.any():
        metrics["mape"] = sk.mean_absolute_percentage_error(**{name: each[sized] for name, each in both.items()})
        metrics["wape"] = weights @ np.abs(errors) / (weights @ np.abs(labels))
    return metrics, []


def _one_group(labels, scores, cutoffs):
    """The mean of trec_eval's values over every order of the ties."""
    ties = [np.flatnonzero(scores == score) for score in np.unique(scores[scores > -np.inf])[::-1]]
    orders = list(itertools.product(*map(itertools.permutations, ties)))
    # An unjudged item comes last, since trec_eval skips a query with nothing returned.
    runs = {
        str(number): {str(item): -float(place) for place, item in enumerate([*itertools.chain(*order), "unjudged"])}
        for number, order in enumerate(orders)
    }
    judged = {str(item): max(int(label), 0) for item, label in enumerate(labels)}
    names = {"ndcg": "ndcg", "map": "map", "mrr": "recip_rank"}
    for ours, theirs in {"precision": "P", "recall": "recall", "hit_rate": "success", "ndcg": "ndcg_cut"}.items():
        names |= {f"{ours}@{k}": f"{theirs}_{k}" for k in cutoffs}
    results = pytrec_eval.RelevanceEvaluator(dict.fromkeys(runs, judged), set(names.values())).evaluate(runs).values()
    values = {ours: np.array([result[theirs] for result in results]) for ours, theirs in names.items()}
    for k in cutoffs:
        precision, recall = values[f"precision@{k}"], values[f"recall@{k}"]
        values[f"f1@{k}"] = np.nan_to_num(2 * precision * recall / (precision + recall))
    return {name: each.mean() for name, each in values.items()}


def ranking(task, labels, scores, groups, weights):
    members = [groups == group for group in np.unique(groups)]
    judged = [rows for rows in members if labels[rows].max() > 0]
    results = [_one_group(labels[rows], scores[rows], task.k) for rows in judged]
    counted = [weights[rows][0] for rows in judged]
    metrics = {
        name: np.average([result[name] for result in results], weights=counted) if judged else None
        for name in _one_group(np.ones(1), np.ones(1), task.k)
    }
    share = sum(counted) / sum(weights[rows][0] for rows in members)
    metrics |= {f"hit_rate@{k}": (metrics[f"hit_rate@{k}"] or 0) * share for k in task.k}
    return metrics | {"no_relevant_rate": 1 - share}, []
