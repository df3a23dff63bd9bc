"""The layout of a classifier's confusion matrix and of its table of classes."""

import heapq
import math
from collections.abc import Iterable
from typing import NamedTuple

from evalgauge._results.classes import ClassReport, Confusion
from evalgauge._results.report_data import ReportData
from evalgauge._results.shared_layout import estimate, value_columns, value_of
from evalgauge.display.blocks import Bars, Block, Column, Heading, Matrix, Name, Only, Section, Table
from evalgauge.display.numbers import amount, interval_heading
from evalgauge.tasks import task_class

# Up to this many classes can be taken in at a glance. With more, the worst come first.
_FEW_CLASSES = 10
# With more classes than this, the matrix shows only some of them.
_WHOLE_MATRIX_CLASSES = 25
_PARTIAL_MATRIX_CLASSES = 18
_MISTAKES_LISTED = 10
_OUTCOMES = (("true negative", "false positive"), ("false negative", "true positive"))


class _Mistake(NamedTuple):
    label: str
    prediction: str
    weight: float


def confusion_blocks(report: ReportData) -> list[Block | Only]:
    """Lays out the confusion matrix. With many classes it adds the commonest mistakes, and text shows only those."""
    confusion = report.confusion
    if confusion is None or not report.rows:
        return []
    wrong = (_Mistake(*cell, weight) for cell, weight in confusion.cells.items() if cell[0] != cell[1])
    mistakes = heapq.nlargest(10 * _WHOLE_MATRIX_CLASSES, wrong, key=lambda mistake: mistake.weight)
    matrix = _matrix(confusion, mistakes)
    if task_class(report.task).has_positive_class:
        return [matrix._replace(cell_names=_OUTCOMES)]
    if len(confusion.classes) <= _FEW_CLASSES:
        return [matrix]
    if not mistakes:
        return [Only("page", [matrix])]
    columns: list[Column[_Mistake]] = [
        Column("label", lambda each: Name(each.label), is_words=True),
        Column("predicted", lambda each: Name(each.prediction), is_words=True),
        Column("count", lambda each: amount(each.weight)),
        Column("of the label", lambda each: f"{each.weight / report.classes[each.label].support:.1%}", only="page"),
    ]
    table = Table(mistakes[:_MISTAKES_LISTED], columns, title="Commonest mistakes")
    return [Only("page", [matrix]), Heading(f"{table.title}:"), table]


def _matrix(confusion: Confusion, mistakes: list[_Mistake]) -> Matrix:
    classes = confusion.classes
    note = "Shaded by share of the label's row. Blue is right, and orange is wrong."
    if len(classes) <= _WHOLE_MATRIX_CLASSES:
        return Matrix(classes, classes, confusion.matrix.tolist(), note)
    involved = [name for mistake in mistakes for name in (mistake.label, mistake.prediction)]
    labels = list(dict.fromkeys([*involved, *classes]))[:_PARTIAL_MATRIX_CLASSES]
    indexes, others = {name: index for index, name in enumerate(labels)}, len(labels)
    weights = [[0.0] * (others + 1) for _ in labels]
    for (label, prediction), weight in confusion.cells.items():
        if label in indexes:
            weights[indexes[label]][indexes.get(prediction, others)] += weight
    note = f"The {len(labels)} of {len(classes):,} classes with the commonest mistakes. {note}"
    return Matrix(labels, [*labels, "(all others)"], weights, note)


def classes_section(report: ReportData) -> Section:
    if not report.classes or not report.rows:
        return Section("Classes", [])
    classes, heading = list(report.classes.values()), "class"
    # Without decisions there is no f1.
    lead = "average_precision" if classes[0].outcomes is None and "average_precision" in classes[0].metrics else "f1"
    if len(classes) > _FEW_CLASSES:
        classes, heading = weakest_first(classes, lead), f"class (lowest {lead} first)"
    names = [name for name in classes[0].metrics if any(each[name].value is not None for each in classes)]
    columns: list[Column[ClassReport]] = [
        Column(heading, lambda each: Name(each.name), is_words=True),
        Column("support", lambda each: amount(each.support)),
    ]
    columns += value_columns(names, lambda each: each.metrics)
    bars: Bars[ClassReport] = Bars(f"{lead}, 0 to 1", lambda each: estimate(each.metrics.get(lead)), is_unit=True)
    note = f"The bar is {lead} with its {interval_heading(report.confidence)}."
    table = Table(classes, columns, bars, "report.classes", note=note, unfolded=25)
    # A binary task's metrics are already those of its positive class, so text does without the table.
    return Section("Classes", [Only("page", [table]) if task_class(report.task).has_positive_class else table])


def weakest_first(classes: Iterable[ClassReport], metric: str) -> list[ClassReport]:
    """Sorts classes by a metric for which higher is better. Those for which it is undefined come last."""

    def rank(each: ClassReport) -> float:
        value = value_of(each.metrics, metric)
        return math.inf if value is None else value

    return sorted(classes, key=rank)
