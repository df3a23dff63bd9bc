"""How often an objective is breached by chance, and how soon a real fall shows: `python -m benchmarks.alerts [DAYS]`.

Rows arrive at random, and the four default windows are looked at every 15 seconds. A day counts as a false alert if
any look at any window shows a breach. Looks that are near one go to the service's own judge, with their rows.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evalgauge_service.core.columns.batch import Batch, Column
from evalgauge_service.core.report.objectives import Objective, is_breached
from evalgauge_service.core.tasks import Task
from evalgauge_service.core.tasks.binary import Binary
from evalgauge_service.core.tasks.checking import check
from evalgauge_service.core.tasks.regression import Regression

from .harness import DAY, HOUR, MINUTE

LOOK = 15
WINDOWS = (5 * MINUTE, HOUR, DAY, 7 * DAY)
WARM_UP_DAYS = 7
ROWS_A_MINUTE = (0.2, 5, 100)
# In standard errors. A breach takes 5 by the same measure, so no look under this can be one.
NEAR = 4.5


class Scenario(NamedTuple):
    task: Task
    objective: Objective
    draw: Callable  # labels and predictions


def classified(positive_share, hit_rate):
    def draw(random, rows):
        labels = random.random(rows, np.float32) < positive_share
        return labels.view(np.int8), (labels == (random.random(rows, np.float32) < hit_rate)).view(np.int8)

    return draw


def with_errors(errors):
    return lambda random, rows: (np.zeros(rows), errors(random, rows))


RMSE = Objective("rmse", "<=", 3)
SCENARIOS = {
    "accuracy 0.9": Scenario(Binary(), Objective("accuracy", ">=", 0.9), classified(0.5, 0.9)),
    "accuracy 0.999": Scenario(Binary(), Objective("accuracy", ">=", 0.999), classified(0.5, 0.999)),
    "recall 0.8, 1% positives": Scenario(Binary(), Objective("recall", ">=", 0.8), classified(0.01, 0.8)),
    "recall 0.98, 1% positives": Scenario(Binary(), Objective("recall", ">=", 0.98), classified(0.01, 0.98)),
    "RMSE 3, normal errors": Scenario(Regression(), RMSE, with_errors(lambda random, n: random.normal(0, 3, n))),
    "RMSE 3, heavy tails": Scenario(
        Regression(), RMSE, with_errors(lambda random, n: random.standard_t(3, n) * 3**0.5)
    ),
}


def breaches(scenario, arrived, labels, predictions, first_look):
    """The looks at which some window shows one, in order. `arrived` is the number of rows before each look."""
    looks = np.arange(first_look, len(arrived))
    sums = _running_sums(scenario.objective, labels, predictions, arrived)
    near = []
    for window in WINDOWS:
        bucket = (MINUTE if window <= HOUR else HOUR) // LOOK
        starts = (looks - window // LOOK) // bucket * bucket
        found = _shortfall(scenario.objective, *(sums[:, looks] - sums[:, starts])) > NEAR
        near += zip(looks[found].tolist(), arrived[starts[found]].tolist(), strict=True)
    task, verdicts = scenario.task.completed(None), {}
    for look, start in sorted(near):
        rows = start, arrived[look]
        if rows not in verdicts:
            columns = {"labels": Column(labels[slice(*rows)]), "predictions": Column(predictions[slice(*rows)])}
            summary = task.summarise(check(task, Batch(columns, {}), False).counted())
            verdicts[rows] = is_breached(scenario.objective, task, summary)
        if verdicts[rows]:
            yield look


def _running_sums(objective, labels, predictions, arrived):
    if objective.metric == "rmse":
        terms = np.ones(len(labels), bool), (predictions - labels) ** 2, (predictions - labels) ** 4
    else:
        counted = labels == 1 if objective.metric == "recall" else np.ones(len(labels), bool)
        terms = counted, counted & (labels == predictions)
    return np.array([np.concatenate([[0], term.cumsum()])[arrived] for term in terms], float)


@np.errstate(all="ignore")
def _shortfall(objective, rows, total, squares=None):
    mean, target = total / rows, objective.target
    if squares is None:
        return (target - mean) / np.sqrt(target * (1 - target) / rows)
    return np.where(rows > 1, np.log(mean / target**2) * mean / np.sqrt((squares / rows - mean**2) / rows), 0)


def arrivals(random, rows_a_minute, seconds):
    return np.concatenate([[0], random.poisson(rows_a_minute * LOOK / MINUTE, seconds // LOOK - 1).cumsum()])


def false_alert_days(scenario, rows_a_minute, days, seed=0):
    random, found = np.random.default_rng(seed), 0
    for first in range(0, days, 100):
        arrived = arrivals(random, rows_a_minute, (WARM_UP_DAYS + min(days - first, 100)) * DAY)
        looks = breaches(scenario, arrived, *scenario.draw(random, arrived[-1]), WARM_UP_DAYS * DAY // LOOK)
        found += len({look * LOOK // DAY for look in looks})
    return found


def minutes_to_catch(runs, seed=0):
    """A fall in accuracy from 0.90 to 0.85, at 100 rows a minute; inf if two hours do not show it."""
    random, scenario, fall = np.random.default_rng(seed), SCENARIOS["accuracy 0.9"], WARM_UP_DAYS * DAY // LOOK
    minutes = []
    for _ in range(runs):
        arrived = arrivals(random, 100, WARM_UP_DAYS * DAY + 2 * HOUR)
        before, after = scenario.draw(random, arrived[fall]), classified(0.5, 0.85)(random, arrived[-1] - arrived[fall])
        first = next(breaches(scenario, arrived, *np.concatenate([before, after], axis=1), fall), np.inf)
        minutes.append((first - fall) * LOOK / MINUTE)
    return np.array(minutes)


def main(days=1_000):
    print(f"Days in {days:,} with a false alert, for a model that is exactly at its objective:\n")
    print("| model |", " | ".join(f"{rate} rows a minute" for rate in ROWS_A_MINUTE), "|\n|---|--:|--:|--:|")
    for seed, (name, scenario) in enumerate(SCENARIOS.items()):
        counts = (false_alert_days(scenario, rate, days, seed) for rate in ROWS_A_MINUTE)
        print(f"| {name} |", " | ".join(map(str, counts)), "|", flush=True)
    minutes = minutes_to_catch(days // 5)
    print(
        f"\nA fall in accuracy from 0.90 to 0.85 at 100 rows a minute shows after {np.median(minutes):.0f} minutes "
        f"(the median of {len(minutes)} runs), and after {minutes.max():.0f} at worst."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
