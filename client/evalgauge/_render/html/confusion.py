"""The confusion matrix, or with many classes, the part of it where the mistakes are."""

from collections import defaultdict

from evalgauge._render.html.blocks import Block, Matrix, Square, Table, Words
from evalgauge._render.text.wording import commonest_mistakes
from evalgauge._results.classes import Confusion
from evalgauge._results.report import Report

_MOST_CLASSES = 25
_CLASSES_OF_MANY = 18
_CLASSES_AT_A_GLANCE = 10
_MISTAKES = 10
_OUTCOMES = ("true negative", "false positive", "false negative", "true positive")


def blocks(report: Report) -> list[Block]:
    confusion = report.confusion
    if confusion is None or not report.rows:
        return []
    mistakes = commonest_mistakes(confusion, 10 * _MOST_CLASSES)
    matrix = _matrix(confusion, mistakes)
    if report.task == "binary":
        for square, name in zip((square for row in matrix.rows for square in row), _OUTCOMES, strict=True):
            square.name = name
    if len(confusion.classes) <= _CLASSES_AT_A_GLANCE or not mistakes:
        return [matrix]
    rows = [
        (Words(label), Words(prediction), _short(weight), f"{weight / report.classes[label].support:.1%}")
        for label, prediction, weight in mistakes[:_MISTAKES]
    ]
    return [matrix, Table(("label", "predicted", "count", "of the label"), rows, "Commonest mistakes")]


def _matrix(confusion: Confusion, mistakes: list[tuple[str, str, float]]) -> Matrix:
    labels = predictions = list(confusion.classes)
    note = "Shaded by share of the label's row. Blue is right, and orange is wrong."
    if len(labels) > _MOST_CLASSES:
        involved = [name for mistake in mistakes for name in mistake[:2]]
        labels = list(dict.fromkeys([*involved, *labels]))[:_CLASSES_OF_MANY]
        predictions = [*labels, "(all others)"]
        note = f"The {len(labels)} of {len(confusion.classes):,} classes with the commonest mistakes. {note}"
    places = {name: at for at, name in enumerate(labels)}
    weights: dict[tuple[str, int], float] = defaultdict(float)
    for (label, prediction), weight in confusion.cells.items():
        if label in places:
            weights[label, places.get(prediction, len(labels))] += weight
    rows = []
    for label, place in places.items():
        row = [weights[label, at] for at in range(len(predictions))]
        total = sum(row) or 1
        rows.append([Square(_short(weight), weight / total, at == place) for at, weight in enumerate(row)])
    return Matrix(labels, predictions, rows, note)


def _short(weight: float) -> str:
    return f"{weight:,.0f}" if 100 <= weight < 1e12 else f"{weight:.3g}"
