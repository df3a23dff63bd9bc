"""Builds a running model's report straight from columns."""

import numpy as np

from evalgauge_service.core.columns.batch import Batch, Column
from evalgauge_service.core.recorded import Labelling, Recorded, Reference, VersionRows
from evalgauge_service.core.report.report import Options, make_report
from evalgauge_service.core.summary.summary import Summary, compress, merge
from evalgauge_service.core.tasks.binary import Binary
from evalgauge_service.core.tasks.checking import check
from evalgauge_service.core.tasks.multiclass import Multiclass
from evalgauge_service.core.tasks.multilabel import Multilabel
from evalgauge_service.core.tasks.ranking import Ranking
from evalgauge_service.core.tasks.regression import Regression

BINARY = Binary().completed(None)
MULTICLASS = Multiclass(classes=("0", "1", "2", "3")).completed(None)
MULTILABEL = Multilabel(classes=("a", "b", "c"))
REGRESSION = Regression()
RANKING = Ranking().completed(None)


def rows_of(task, columns):
    return check(task, Batch({name: Column(np.asarray(values)) for name, values in columns.items()}, {})).counted()


def recorded(task, columns, compressed=False):
    summary = task.summarise_recorded(rows_of(task, columns))
    return compress(summary) if compressed else summary


def as_reference(task, summary):
    return Reference(summary, task.outputs_of(summary))


def compare(task, window, reference, labelled=True):
    """Both are summaries from `recorded`. Versions that share a reference give it as a Reference."""
    reference = reference if isinstance(reference, Reference) else as_reference(task, reference)
    return VersionRows(window if labelled else Summary(), task.outputs_of(window), reference)


def report_on(task, *compared):
    summary = merge([version.labelled for version in compared])
    return make_report(task, summary, Options(), recorded=Recorded(Labelling(), compared))


def report(task, window, reference, labelled=True, compressed=False):
    """Both are columns."""
    return report_on(
        task, compare(task, recorded(task, window, compressed), recorded(task, reference, compressed), labelled)
    )


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


def binary(rng, rows, shift=0.0, spread=2.0, noise=0.0):
    """An overconfident model. `shift` and `spread` move its inputs; `noise` is the share of labels left to chance."""
    logits = rng.normal(shift - 0.5, spread, rows)
    chances = (1 - noise) * sigmoid(logits) + noise / 2
    return {"labels": rng.random(rows) < chances, "scores": sigmoid(1.5 * logits + 0.3)}


def multiclass(rng, rows, shift=0.0, spread=2.0, noise=0.0, classes=4):
    logits = rng.normal(0, spread, (rows, classes))
    logits[:, 0] += 1.5 * shift
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    labels = np.where(rng.random(rows) < noise, rng.integers(classes, size=rows), labels)
    scores = np.exp(1.3 * logits)
    return {"labels": labels, "scores": scores / scores.sum(1, keepdims=True)}


def multilabel(rng, rows, shift=0.0):
    scores = sigmoid(rng.normal([shift, -1, -3], 1.5, (rows, 3)))
    return {"labels": rng.random((rows, 3)) < scores, "scores": scores}


def regression(rng, rows, shift=0.0):
    predictions = rng.normal(100 + shift, 1.5, rows)
    return {"labels": predictions + rng.normal(0, 0.5, rows), "predictions": predictions}


def ranking(rng, rows, shift=0.0):
    """The items of a group share most of their score."""
    groups = np.arange(rows) // 10
    scores = rng.normal(shift, 1.5, groups[-1] + 1)[groups] + rng.normal(0, 0.5, rows)
    labels = rng.binomial(2, sigmoid(scores - 1))
    return {"labels": labels, "scores": np.where(rng.random(rows) < 0.02, -np.inf, scores), "groups": groups}


def hard(rng, rows, shift=0.0):
    columns = multiclass(rng, rows, shift)
    return {"labels": columns["labels"], "predictions": columns["scores"].argmax(1)}


MODELS = {
    "binary": (BINARY, binary),
    "multiclass": (MULTICLASS, multiclass),
    "hard": (MULTICLASS, hard),
    "multilabel": (MULTILABEL, multilabel),
    "regression": (REGRESSION, regression),
    "ranking": (RANKING, ranking),
}
