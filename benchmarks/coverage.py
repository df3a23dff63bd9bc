"""How often the 95% intervals hold the truth: `python -m benchmarks.coverage`.

Each scenario is one large simulated population. Its metrics are the truth, and each run reports on rows drawn from it
with replacement.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from evalgauge_service.core.columns.batch import Batch, Column
from evalgauge_service.core.report.report import Options, Report, evaluate
from evalgauge_service.core.tasks import Task
from evalgauge_service.core.tasks.binary import Binary
from evalgauge_service.core.tasks.multiclass import Multiclass
from evalgauge_service.core.tasks.multilabel import Multilabel
from evalgauge_service.core.tasks.ranking import Ranking
from evalgauge_service.core.tasks.regression import Regression

Columns = dict[str, np.ndarray]

POPULATION = 200_000
CLASSES = tuple("01234")
GROUP_SIZE = 20
TARGET = (0.93, 0.97)

_AVERAGES = ("", "_weighted")
_AREAS = [name + average for name in ("roc_auc", "average_precision") for average in _AVERAGES]
# Averages whose classes' covariance is not in the summary.
CONSERVATIVE = {
    "multiclass": _AREAS,
    "multilabel": _AREAS + [name + average for name in ("precision", "recall", "f1") for average in _AVERAGES],
}


class Scenario(NamedTuple):
    name: str
    population: Callable[[np.random.Generator], Columns]
    rows: int  # ranking: groups


class Coverage(NamedTuple):
    shares: dict[str, float]  # by metric, of the runs in which it had an interval
    few_rows: float  # the share of runs that raised FEW_ROWS


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def binary(rng: np.random.Generator, positives: float = 0.5, boldness: float = 1, kept: float = 1) -> Columns:
    """Calibrated if `boldness` is 1. A negative row is kept with chance `kept`, and weighs as much more."""
    labels = rng.random(POPULATION) < positives / (positives + (1 - positives) * kept)
    logits = 2 * (rng.normal(size=POPULATION) + 2 * labels - 1) + math.log(positives / (1 - positives))
    columns = {"labels": labels, "scores": sigmoid(boldness * logits)}
    return columns if kept == 1 else columns | {"weights": np.where(labels, 1, 1 / kept)}


def multiclass(rng: np.random.Generator, rarest: float = 0.2) -> Columns:
    shares = np.array([rarest, *[(1 - rarest) / 4] * 4])
    labels = rng.choice(5, POPULATION, p=shares)
    odds = shares * np.exp(2 * (rng.normal(size=(POPULATION, 5)) + 2 * np.eye(5)[labels]))
    return {"labels": labels, "scores": odds / odds.sum(1, keepdims=True)}


def multilabel(rng: np.random.Generator, positives: float = 0.5) -> Columns:
    """A row's classes tend to come together, and so do its mistakes."""

    def correlated() -> np.ndarray:
        return 0.6 * rng.normal(size=(POPULATION, 1)) + 0.8 * rng.normal(size=(POPULATION, 5))

    leaning = correlated()
    labels = leaning < np.quantile(leaning, positives)
    logits = 2 * (correlated() + 2 * labels - 1) + math.log(positives / (1 - positives))
    return {"labels": labels, "scores": sigmoid(logits)}


def regression(rng: np.random.Generator, freedom: int | None = None) -> Columns:
    """Errors are normal, or Student's t with this many degrees of freedom."""
    labels = rng.normal(20, 3, POPULATION)
    errors = rng.normal(size=POPULATION) if freedom is None else rng.standard_t(freedom, POPULATION)
    return {"labels": labels, "predictions": labels + errors}


def ranking(rng: np.random.Generator, relevant: float = 0.3) -> Columns:
    """A row per group, with its items across."""
    shape = (POPULATION // 4, GROUP_SIZE)
    labels = (rng.random(shape) < relevant) * rng.integers(1, 4, shape)
    return {"labels": labels, "scores": rng.normal(size=shape) + labels / 2}


def weighted(population: Callable[[np.random.Generator], Columns], rng: np.random.Generator) -> Columns:
    columns = population(rng)
    return columns | {"weights": rng.exponential(size=len(columns["labels"]))}


def _usual(balanced: Callable[..., Columns], rare: Callable[..., Columns], name: str) -> list[Scenario]:
    return [
        Scenario("balanced", balanced, 1_000),
        Scenario(name, rare, 1_000),
        Scenario(name, rare, 10_000),
        Scenario("random weights", partial(weighted, balanced), 1_000),
        Scenario("balanced", balanced, 100),
        Scenario(name, rare, 100),
    ]


SCENARIOS: dict[Task, list[Scenario]] = {
    Binary(): [
        *_usual(binary, partial(binary, positives=0.05), "5% positive"),
        Scenario("overconfident", partial(binary, boldness=2), 1_000),
        Scenario("1% of negatives at weight 100", partial(binary, positives=0.05, kept=0.01), 1_000),
        Scenario("1% of negatives at weight 100", partial(binary, positives=0.05, kept=0.01), 4_000),
        Scenario("1% of negatives at weight 100", partial(binary, positives=0.05, kept=0.01), 20_000),
    ],
    Multiclass(CLASSES, k=(2,)): _usual(multiclass, partial(multiclass, rarest=0.05), "one class at 5%"),
    Multilabel(CLASSES): _usual(multilabel, partial(multilabel, positives=0.05), "5% positive"),
    Regression(): [
        Scenario("normal errors", regression, 1_000),
        Scenario("normal errors", regression, 10_000),
        Scenario("random weights", partial(weighted, regression), 1_000),
        Scenario("normal errors", regression, 100),
        Scenario("t(5) errors", partial(regression, freedom=5), 1_000),
        Scenario("t(3) errors", partial(regression, freedom=3), 1_000),
        Scenario("t(3) errors", partial(regression, freedom=3), 10_000),
    ],
    Ranking(k=(5,)): [
        Scenario("30% relevant", ranking, 1_000),
        Scenario("5% relevant", partial(ranking, relevant=0.05), 1_000),
        Scenario("random weights", partial(weighted, ranking), 1_000),
        Scenario("30% relevant", ranking, 100),
        Scenario("5% relevant", partial(ranking, relevant=0.05), 50),
    ],
}


def report_on(task: Task, columns: Columns) -> Report:
    if task.kind == "ranking":
        columns = columns | {"groups": np.arange(len(columns["labels"]))}
        columns = {
            name: values.ravel() if values.ndim == 2 else values.repeat(GROUP_SIZE) for name, values in columns.items()
        }
    return evaluate(task, Batch({name: Column(values) for name, values in columns.items()}, {}), Options())


def intervals(report: Report) -> Iterator[tuple[str, float, float, float]]:
    """The name, value, low and high of each metric, and of the first class's where there are many."""
    for name, (value, _, low, high, *_) in report.metrics.items():
        yield name, value, low, high
    if len(report.classes) > 2:
        for name, (value, _, low, high, *_) in report.class_metrics.items():
            yield f"{name} of one class", value[0], low[0], high[0]


def simulate(task: Task, scenario: Scenario, runs: int, seed: int = 0) -> Coverage:
    rng = np.random.default_rng(seed)
    population = scenario.population(rng)
    truth = {name: value for name, value, _, _ in intervals(report_on(task, population))}
    given: Counter[str] = Counter()
    held: Counter[str] = Counter()
    few_rows = 0
    for _ in range(runs):
        drawn = rng.integers(len(population["labels"]), size=scenario.rows)
        report = report_on(task, {name: values[drawn] for name, values in population.items()})
        few_rows += "FEW_ROWS" in report.warnings
        for name, _, low, high in intervals(report):
            if not math.isnan(low):
                given[name] += 1
                held[name] += bool(low <= truth[name] <= high)
    return Coverage({name: held[name] / given[name] for name in truth if given[name]}, few_rows / runs)


def table(task: Task, runs: int) -> str:
    scenarios = SCENARIOS[task]
    results = [simulate(task, scenario, runs) for scenario in scenarios]

    def cell(share: float | None) -> str:
        if share is None:
            return ""
        return f"**{share * 100:.1f}**" if share < TARGET[0] else f"{share * 100:.1f}"

    lines = [
        [task.kind, *(scenario.name for scenario in scenarios)],
        ["---", *["---:"] * len(scenarios)],
        ["groups" if task.kind == "ranking" else "rows", *(f"{scenario.rows:,}" for scenario in scenarios)],
        ["runs with `FEW_ROWS`", *(f"{result.few_rows:.0%}" for result in results)],
    ]
    for name in results[0].shares:
        mark = " †" if name in CONSERVATIVE.get(task.kind, ()) else ""
        metric, *rest = name.partition(" ")
        lines.append([f"`{metric}`{''.join(rest)}{mark}", *(cell(result.shares.get(name)) for result in results)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(runs: int = 3_000, kinds: tuple[str, ...] = ()) -> None:
    for task in SCENARIOS:
        if task.kind in kinds or not kinds:
            print(table(task, runs), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help="the tasks to simulate; default: all")
    parser.add_argument("--runs", type=int, default=3_000, help="per scenario")
    arguments = parser.parse_args()
    main(arguments.runs, tuple(arguments.kinds))
