"""Runs a model on extreme examples, and lists its crashes and worst errors."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evalgauge._client import Client
from evalgauge._estimators.models import Model, describe_error
from evalgauge._estimators.outputs import Outputs, client_or_local, outputs_of, with_classes
from evalgauge._estimators.rows import count_rows
from evalgauge._results.result import plain_data
from evalgauge.columns import OUTPUT_COLUMNS
from evalgauge.display import counted, escaped, number, to_text
from evalgauge.display.blocks import Block, Document, Note, Section, plain_table
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task
from evalgauge.testing._examples import Example, extreme_examples

_WORST_SHOWN = 5
_LOSSES = ("mae", "log_loss", "hamming_loss")


@dataclass(frozen=True)
class Probe:
    """One example, as a one-row `X`, with the model's `output` or its `crash`. `error` needs a `label`."""

    name: str
    X: Any = field(repr=False)
    output: Any = None
    crash: str | None = None
    is_finite: bool = True
    label: Any = None
    error: float | None = None


@dataclass(frozen=True, repr=False)
class Extremes:
    """What became of each extreme example."""

    probes: list[Probe]

    @property
    def crashes(self) -> list[Probe]:
        return [probe for probe in self.probes if probe.crash]

    @property
    def non_finite(self) -> list[Probe]:
        return [probe for probe in self.probes if not probe.is_finite]

    @property
    def worst(self) -> list[Probe]:
        """The probes with an error, largest first: absolute error, log loss, or the share of wrong decisions."""
        return sorted((probe for probe in self.probes if probe.error), key=lambda probe: -(probe.error or 0))

    def to_dict(self) -> dict[str, Any]:
        """Plain data that is strict JSON, without the examples' rows."""
        return {
            "probes": [plain_data({name: it for name, it in vars(each).items() if name != "X"}) for each in self.probes]
        }

    def __repr__(self) -> str:
        crashes = [(each.name, each.crash) for each in self.crashes]
        non_finite = [(each.name, each.output) for each in self.non_finite]
        worst = [(each.name, each.label, each.output, number(each.error)) for each in self.worst[:_WORST_SHOWN]]
        scope = f"{counted(len(self.probes), 'extreme example')}: {len(crashes)} crashed, {len(non_finite)} not finite."
        blocks = [
            *_listing(("crashed on", "with"), crashes),
            *_listing(("not finite on", "output"), non_finite),
            *_listing(("worst errors", "label", "output", "error"), worst),
        ]
        return to_text(Document("Extreme examples", scope, [Section("", [Note(scope), *blocks])]))


def _listing(header: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> list[Block]:
    cells = [[escaped(str(cell))[:80] for cell in row] for row in rows]
    return [plain_table(header, cells, word_columns=3)._replace(source="result.probes")] if rows else []


def try_extremes(
    model: Model,
    X: Any,
    y: Any = None,
    *,
    task: Task,
    truth: Callable[[Any], Any] | None = None,
    most_features: int = 200,
    client: Client | None = None,
) -> Extremes:
    """Runs a model on the ends of each feature's range, and on zero, missing and huge values, one row at a time.

    Args:
        y: Labels, which give the errors on the real rows at the ends of each range.
        truth: A function from rows to their right labels, which gives the errors on made-up rows too.
        most_features: Of more features than this, an evenly spaced choice is tried.
    """
    if y is not None and count_rows(y) != count_rows(X):
        raise InvalidInput(f"X has {count_rows(X):,} rows and y has {count_rows(y):,}.")
    labels = None if y is None else np.asarray(y)
    known = getattr(model, "classes_", None)
    task = with_classes(task, [] if labels is None else labels, model.predict(X) if known is None else known)

    def probe(example: Example, client: Client) -> Probe:
        try:
            outputs = outputs_of(model, example.X, task)
        except InvalidInput:
            raise
        except Exception as error:
            return Probe(example.name, example.X, crash=describe_error(error))
        if broken := [values for values in outputs.columns.values() if not _is_finite(values)]:
            return Probe(example.name, example.X, broken[0].tolist()[0], is_finite=False)
        label = None if truth is None else np.asarray(truth(example.X))
        if labels is not None and example.row is not None:
            label = labels[[example.row]]
        output = outputs.columns["predictions"].tolist()[0]
        if label is None or not _is_finite(label):
            return Probe(example.name, example.X, output)
        return Probe(example.name, example.X, output, label=label.tolist()[0], error=_error(client, label, outputs))

    # Overflow is the point here, and a test suite may turn its warnings into errors.
    with client_or_local(client) as client, warnings.catch_warnings(action="ignore"):
        return Extremes([probe(example, client) for example in extreme_examples(X, most_features)])


def _is_finite(values: Any) -> bool:
    return all(
        value is not None and (not isinstance(value, float) or np.isfinite(value)) for value in values.ravel().tolist()
    )


def _error(client: Client, label: Any, outputs: Outputs) -> float:
    try:
        report = outputs.evaluate(client, label)
    except InvalidInput as error:
        is_bad_output = error.column in OUTPUT_COLUMNS and error.first_row is not None
        if not is_bad_output and not isinstance(label.tolist()[0], float):
            raise
        return np.inf  # out of all range, or no class at all
    losses = (report[name].value for name in _LOSSES if name in report.metrics)
    loss = next((value for value in losses if value is not None), None)
    return 1 - float(report["accuracy"]) if loss is None else loss
