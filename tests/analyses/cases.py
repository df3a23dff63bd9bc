"""Two equally good models, for each kind of task."""

import numpy as np
from scipy.special import expit, softmax

import evalgauge as eg


def binary(random, rows, share=0.3, score_type="probability"):
    labels = random.random(rows) < share
    shared = 1.5 * labels - 1 + random.normal(size=rows)
    logits = {name: shared + 0.7 * random.normal(size=rows) for name in "ab"}
    scores = logits if score_type == "logit" else {name: expit(own) for name, own in logits.items()}
    return eg.Binary(score_type=score_type), {"labels": labels, "scores": scores}


def tied(random, rows):
    task, columns = binary(random, rows)
    return task, columns | {"scores": {name: own.round(1) for name, own in columns["scores"].items()}}


def logits(random, rows):
    return binary(random, rows, score_type="logit")


def multiclass(random, rows, score_type="probability"):
    labels = random.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])
    shared = 1.5 * np.eye(4)[labels] + random.normal(size=(rows, 4))
    scores = {name: shared + 0.7 * random.normal(size=(rows, 4)) for name in "ab"}
    if score_type == "probability":
        scores = {name: softmax(own, 1) for name, own in scores.items()}
    return eg.Multiclass(classes=range(4), k=2, score_type=score_type), {"labels": labels, "scores": scores}


def multiclass_logits(random, rows):
    return multiclass(random, rows, "logit")


def multilabel(random, rows):
    labels = random.random((rows, 3)) < [0.5, 0.3, 0.2]
    shared = 2 * labels - 1 + random.normal(size=(rows, 3))
    return eg.Multilabel(), {
        "labels": labels,
        "scores": {n: expit(shared + random.normal(size=(rows, 3))) for n in "ab"},
    }


def regression(random, rows):
    labels = random.normal(10, 2, rows)
    shared = labels + random.normal(size=rows)
    return eg.Regression(), {"labels": labels, "predictions": {n: shared + random.normal(size=rows) for n in "ab"}}


def ranking(random, rows):
    labels = random.choice(3, 5 * rows, p=[0.7, 0.2, 0.1])
    scores = {name: labels + 1.5 * random.normal(size=5 * rows) for name in "ab"}
    return eg.Ranking(k=2), {"labels": labels, "scores": scores, "groups": random.permutation(5 * rows) % rows}


EVERY_TASK = [binary, tied, logits, multiclass, multiclass_logits, multilabel, regression, ranking]


def of_candidate(columns, name):
    return {field: data[name] if isinstance(data, dict) else data for field, data in columns.items()}
