"""Other libraries, each given the same columns as evalgauge and asked for the costly part of its report.

They compute fewer metrics than evalgauge, and no interval or warning. Each returns values under evalgauge's names.
"""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import pytrec_eval
import ranx
import rapidstats.metrics as rapid
import torch
import torchmetrics.functional.classification as torch_classes
import torchmetrics.functional.regression as torch_regression
from sklearn import metrics as sk

warnings.filterwarnings("ignore", module="numba|ranx|sklearn|torchmetrics|benchmarks")


def is_positive(labels, positive):
    if positive is None:
        return np.asarray(labels)
    return np.asarray((np.asarray(labels) if isinstance(labels, list) else labels) == positive)


def _binary_expressions():
    y, s = pl.col("y"), pl.col("s")
    return (
        pds.query_binary_metrics(y, s).alias("all"),
        pds.query_log_loss(y, s).alias("log_loss"),
        pds.query_l2(y, s).alias("brier"),
    )


def _binary_frame(labels, scores, positive, **more):
    frame = pl.DataFrame({"y": labels, "s": scores, **more}).cast({"s": pl.Float64})
    return frame if positive is None else frame.with_columns((pl.col("y") == positive).cast(pl.UInt32))


def binary_polars_ds(labels, scores, positive=None):
    row = _binary_frame(labels, scores, positive).select(_binary_expressions()).unnest("all").row(0, named=True)
    return {"f1": row["f"], "average_precision": row["avg_precision"]} | {
        it: row[it] for it in ("roc_auc", "log_loss", "brier")
    }


def binary_rapidstats(labels, scores, positive=None, weights=None):
    labels, scores = is_positive(labels, positive), np.asarray(scores)
    return {
        "roc_auc": rapid.roc_auc(labels, scores, sample_weight=weights),
        "average_precision": rapid.average_precision(labels, scores, sample_weight=weights),
        "f1": rapid.confusion_matrix(labels, scores >= 0.5, sample_weight=weights).fbeta,
    }


def binary_torchmetrics(labels, scores, positive=None):
    y, s = torch.as_tensor(is_positive(labels, positive)).long(), torch.as_tensor(scores)
    return {
        "roc_auc": torch_classes.binary_auroc(s, y).item(),
        "average_precision": torch_classes.binary_average_precision(s, y).item(),
        "f1": torch_classes.binary_f1_score(s >= 0.5, y).item(),
    }


def binary_scikit_learn(labels, scores, positive=None, weights=None):
    y, s = is_positive(labels, positive), np.asarray(scores, np.float64)
    return {
        "roc_auc": sk.roc_auc_score(y, s, sample_weight=weights),
        "average_precision": sk.average_precision_score(y, s, sample_weight=weights),
        "f1": sk.f1_score(y, s >= 0.5, sample_weight=weights),
        "log_loss": sk.log_loss(y, s, sample_weight=weights),
    }


def sliced_polars_ds(labels, scores, slices):
    frame = _binary_frame(labels, scores, None, **slices)
    # query_binary_metrics fails in a group of one class, so a slice gets its AUC, losses and F1 apart.
    y, flagged = pl.col("y"), pl.col("s") >= 0.5
    f1 = 2 * (y * flagged).sum() / (y.sum() + flagged.sum())
    frame.group_by(*slices).agg(*_binary_expressions()[1:], auc=pds.query_roc_auc("y", "s"), f1=f1)
    return binary_polars_ds(labels, scores)


def sliced_scikit_learn(labels, scores, slices):
    for _, rows in pd.DataFrame({"y": labels, "s": scores, **slices}).groupby(list(slices)):
        if rows.y.nunique() > 1:
            binary_scikit_learn(rows.y, rows.s)
    return binary_scikit_learn(labels, scores)


def curves_polars_ds(labels, scores):
    rates = _binary_frame(labels, scores, None).select(pds.query_tpr_fpr("y", "s").alias("it")).unnest("it")
    positives = np.count_nonzero(labels)
    rates.select((pl.col("fpr") * (len(labels) - positives) + 10 * (1 - pl.col("tpr")) * positives).arg_min())
    return binary_polars_ds(labels, scores)


def curves_scikit_learn(labels, scores):
    false, true, _ = sk.roc_curve(labels, scores)
    positives = np.count_nonzero(labels)
    np.argmin(false * (len(labels) - positives) + 10 * (1 - true) * positives)
    return binary_scikit_learn(labels, scores)


def multiclass_torchmetrics(labels, scores):
    y, s, size = torch.as_tensor(labels), torch.as_tensor(scores), scores.shape[1]
    matrix = torch_classes.multiclass_confusion_matrix(s, y, size)
    return {
        "accuracy": (matrix.trace() / matrix.sum()).item(),
        "roc_auc": torch_classes.multiclass_auroc(s, y, size).item(),
    }


def multiclass_polars_ds(labels, scores):
    frame = pl.DataFrame(scores).with_columns(y=labels, best=scores.argmax(1))
    areas = frame.select(
        pds.query_roc_auc(pl.col("y") == k, f"column_{k}").alias(str(k)) for k in range(scores.shape[1])
    )
    cells = frame.group_by("y", "best").len()
    right = cells.filter(pl.col("y") == pl.col("best"))["len"].sum()
    return {"accuracy": right / len(labels), "roc_auc": float(np.nanmean(areas.row(0)))}


def multiclass_scikit_learn(labels, scores):
    matrix = sk.confusion_matrix(labels, scores.argmax(1))
    areas = [sk.roc_auc_score(labels == k, scores[:, k]) for k in np.unique(labels)]
    return {"accuracy": matrix.trace() / matrix.sum(), "roc_auc": np.mean(areas)}


def hard_scikit_learn(labels, predictions):
    f1 = sk.precision_recall_fscore_support(labels, predictions)[2]
    return {"f1": f1.mean(), "mcc": sk.matthews_corrcoef(labels, predictions)}


def hard_torchmetrics(labels, predictions):
    if np.asarray(labels).dtype.kind != "i":
        labels, predictions = np.split(pd.factorize(np.concatenate([labels, predictions]))[0], 2)
    y, p = torch.as_tensor(labels), torch.as_tensor(predictions)
    size = int(max(y.max(), p.max())) + 1
    return {
        "f1": torch_classes.multiclass_f1_score(p, y, size).item(),
        "mcc": torch_classes.multiclass_matthews_corrcoef(p, y, size).item(),
    }


def multilabel_torchmetrics(labels, scores):
    y, s, size = torch.as_tensor(labels).long(), torch.as_tensor(scores), scores.shape[1]
    return {
        "f1": torch_classes.multilabel_f1_score(s >= 0.5, y, size).item(),
        "roc_auc": torch_classes.multilabel_auroc(s, y, size).item(),
    }


def multilabel_polars_ds(labels, scores):
    frame = pl.DataFrame(scores).hstack(pl.DataFrame(labels, [f"y{k}" for k in range(labels.shape[1])], orient="row"))
    rows = frame.select(
        pds.query_binary_metrics(f"y{k}", f"column_{k}").alias(str(k)) for k in range(labels.shape[1])
    ).row(0)
    return {"f1": np.mean([row["f"] for row in rows]), "roc_auc": np.mean([row["roc_auc"] for row in rows])}


def multilabel_scikit_learn(labels, scores):
    return {"f1": sk.f1_score(labels, scores >= 0.5, average="macro"), "roc_auc": sk.roc_auc_score(labels, scores)}


def regression_scikit_learn(labels, predictions, weights=None):
    errors = predictions - labels
    weighted = {
        "mse": sk.mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "mape": sk.mean_absolute_percentage_error,
        "median_absolute_error": sk.median_absolute_error,
    }
    method = "averaged_inverted_cdf" if weights is None else "inverted_cdf"
    return {name: metric(labels, predictions, sample_weight=weights) for name, metric in weighted.items()} | {
        "max_error": sk.max_error(labels, predictions),
        "bias": np.average(errors, weights=weights),
        "p95_absolute_error": np.quantile(np.abs(errors), 0.95, weights=weights, method=method),
    }


def regression_polars_ds(labels, predictions):
    y, p = pl.col("y"), pl.col("p")
    row = pl.DataFrame({"y": labels, "p": predictions}).select(
        mse=pds.query_l2(y, p),
        mae=pds.query_l1(y, p),
        r2=pds.query_r2(y, p),
        mape=pds.query_mape(y, p),
        wape=pds.query_mape(y, p, weighted=True),
        max_error=pds.query_l_inf(y, p),
        bias=(p - y).mean(),
        median_absolute_error=(p - y).abs().median(),
        tail=(p - y).abs().quantile(0.95),
    )
    return row.drop("tail").row(0, named=True)


def regression_torchmetrics(labels, predictions):
    y, p = torch.as_tensor(labels), torch.as_tensor(predictions)
    errors = (p - y).abs()
    errors.kthvalue(len(errors) // 2), errors.kthvalue(int(0.95 * len(errors)))
    return {
        "mse": torch_regression.mean_squared_error(p, y).item(),
        "mae": torch_regression.mean_absolute_error(p, y).item(),
        "r2": torch_regression.r2_score(p, y).item(),
        "mape": torch_regression.mean_absolute_percentage_error(p, y).item(),
        "max_error": errors.max().item(),
    }


def nested(labels, scores, groups):
    """The ranking libraries take dictionaries. Building those is left out of their time."""
    judged, ranked = {}, {}
    for item, (label, score, group) in enumerate(zip(labels.tolist(), scores.tolist(), groups.tolist(), strict=True)):
        ranked.setdefault(str(group), {})[str(item)] = score
        if label:
            judged.setdefault(str(group), {})[str(item)] = label
    return judged, ranked


def ranking_pytrec_eval(judged, ranked):
    names = {"ndcg_cut_10": "ndcg@10", "ndcg": "ndcg", "map": "map", "recip_rank": "mrr", "P_10": "precision@10"}
    ranked = {group: ranked[group] for group in judged}

    def run():
        results = pytrec_eval.RelevanceEvaluator(judged, {*names, "recall_10", "success_10"}).evaluate(ranked).values()
        return {ours: np.mean([result[theirs] for result in results]) for theirs, ours in names.items()}

    return run


def ranking_ranx(judged, ranked):
    qrels, run = ranx.Qrels(judged), ranx.Run({group: ranked[group] for group in judged})
    names = ["ndcg@10", "ndcg", "map", "mrr", "precision@10", "recall@10", "hit_rate@10", "f1@10"]

    def evaluate():
        values = ranx.evaluate(qrels, run, names, save_results_in_run=False)
        # ranx sees only the groups that have a relevant item. The others are misses.
        return values | {"hit_rate@10": values["hit_rate@10"] * len(judged) / len(ranked)}

    return evaluate
