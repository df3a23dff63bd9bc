"""How often warnings and weak slices are false, and how often they find a fault: `python -m benchmarks.verdicts`.

The model gives true probabilities. Each run is judged twice, by `evaluate` and by `query` against a reference.
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

import evalgauge as eg

from .coverage import sigmoid

BASE_RATES = (0.002, 0.01, 0.02, 0.1, 0.5)
# The number of runs for each number of rows.
RUNS = {1_000: 400, 10_000: 400, 100_000: 200, 1_000_000: 60}
POSITIVES = 300
# Runs take turns at these standard deviations of the logit, which give a roc_auc of about 0.75 and 0.88.
SPREADS = (1.0, 2.0)
# The four slices' odds double from each to the next.
SLICE_LOG_ODDS = np.log([1, 2, 4, 8])
SHUFFLED_SLICE = 1
FALSE_ALARMS = {
    "skill": {"NO_BETTER_THAN_BASELINE", "INVERTED_SCORES"},
    "calibration": {"MISCALIBRATED"},
    "drift": {"PREDICTION_DRIFT", "LABEL_DRIFT", "ESTIMATE_DIVERGES"},
}


class Case(NamedTuple):
    base_rate: float
    rows: int
    is_tied: bool


class Sample(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray
    shops: np.ndarray


class Fault(NamedTuple):
    scores: Callable[[Sample, np.random.Generator], np.ndarray]
    is_found: Callable[[eg.Report], bool]
    needs_reference: bool = False


def logits_of(normals, shops, spread, is_tied):
    """Tied scores take about 17 values in a slice, as a small tree's do."""
    return spread * (np.round(2 * normals) / 2 if is_tied else normals) + SLICE_LOG_ODDS[shops]


@cache
def intercept(base_rate, spread, is_tied):
    rng = np.random.default_rng(0)
    logits, low, high = logits_of(rng.normal(size=400_000), np.arange(400_000) % 4, spread, is_tied), -20, 20
    for _ in range(25):
        middle = (low + high) / 2
        low, high = (middle, high) if sigmoid(logits + middle).mean() < base_rate else (low, middle)
    return middle


def draw(case, spread, rng):
    shops = rng.integers(4, size=case.rows)
    logits = logits_of(rng.normal(size=case.rows), shops, spread, case.is_tied)
    scores = sigmoid(logits + intercept(case.base_rate, spread, case.is_tied))
    return Sample(rng.random(case.rows) < scores, scores, shops)


def reports(client, sample, reference, with_exact=True):
    """The reference keeps float64, and the model serves float32."""
    columns = {"labels": sample.labels, "scores": sample.scores.astype(np.float32), "slices": {"shop": sample.shops}}
    client.register("model", eg.Binary())
    client.set_reference("model", labels=reference.labels, scores=reference.scores)
    client.record("model", **columns)
    found = [client.query("model", by="shop")]
    client.delete_model("model")
    return [*found, client.evaluate(eg.Binary(), **columns)] if with_exact else found


def codes(report):
    return {warning.code for warning in report.warnings}


def samples(case, runs):
    for run in range(runs):
        rng = np.random.default_rng([run, case.rows, int(case.base_rate * 1_000), case.is_tied])
        spread = SPREADS[run % len(SPREADS)]
        yield draw(case, spread, rng), draw(case, spread, rng), rng


def false_alarms(client, case, runs):
    """The share of runs with each kind, in either report, and with any."""
    counts = dict.fromkeys([*FALSE_ALARMS, "weak slice", "any"], 0)
    for sample, reference, _ in samples(case, runs):
        both = reports(client, sample, reference)
        raised = {kind: any(codes(report) & wanted for report in both) for kind, wanted in FALSE_ALARMS.items()}
        raised["weak slice"] = any(report.weak_slices for report in both)
        for kind, is_raised in (raised | {"any": any(raised.values())}).items():
            counts[kind] += is_raised
    return {kind: count / runs for kind, count in counts.items()}


def _shuffled_in_slice(sample, rng):
    scores, inside = sample.scores.copy(), sample.shops == SHUFFLED_SLICE
    scores[inside] = rng.permutation(scores[inside])
    return scores


def _capped(sample, rng):
    """Under the highest scores, of which there are as many as a model with perfect precision would flag."""
    return np.minimum(sample.scores, np.quantile(sample.scores, 1 - sample.labels.mean()))


def _raises(code):
    return lambda report: code in codes(report)


FAULTS = {
    "flattened halfway to the mean": Fault(lambda it, _: (it.scores + it.scores.mean()) / 2, _raises("MISCALIBRATED")),
    "multiplied by 0.6": Fault(lambda it, _: 0.6 * it.scores, _raises("MISCALIBRATED")),
    "shuffled": Fault(lambda it, rng: rng.permutation(it.scores), _raises("NO_BETTER_THAN_BASELINE")),
    "inverted": Fault(lambda it, _: 1 - it.scores, _raises("INVERTED_SCORES")),
    "all under the threshold": Fault(lambda it, _: 0.4 * it.scores, _raises("POOR_THRESHOLD")),
    "shuffled in one slice": Fault(
        _shuffled_in_slice, lambda report: [weak.value for weak in report.weak_slices] == [str(SHUFFLED_SLICE)]
    ),
    "capped": Fault(_capped, _raises("PREDICTION_DRIFT"), needs_reference=True),
    "odds tripled": Fault(
        lambda it, _: 3 * it.scores / (1 + 2 * it.scores), _raises("PREDICTION_DRIFT"), needs_reference=True
    ),
}


def faults_found(client, case, runs):
    """The share of runs in which each is found by both reports, or by `query` if it takes a reference."""
    counts = dict.fromkeys(FAULTS, 0)
    for sample, reference, rng in samples(case, runs):
        for name, fault in FAULTS.items():
            faulty = sample._replace(scores=fault.scores(sample, rng))
            counts[name] += all(map(fault.is_found, reports(client, faulty, reference, not fault.needs_reference)))
    return {name: count / runs for name, count in counts.items()}


def fewest_rows(base_rate):
    return max(round(POSITIVES / base_rate), min(RUNS))


def _print_row(case, runs, shares, is_first):
    if is_first:
        print(f"\n| base rate | rows | scores | runs | {' | '.join(shares)} |")
        print(f"|--:|--:|---|--:|{'--:|' * len(shares)}")
    cells = " | ".join(f"{100 * share:.1f}" for share in shares.values())
    kind = "tied" if case.is_tied else "continuous"
    print(f"| {case.base_rate * 100:g}% | {case.rows:,} | {kind} | {runs} | {cells} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="Multiplies the number of runs.")
    parser.add_argument("--most-rows", type=int, default=max(RUNS))
    arguments = parser.parse_args()
    tables = {
        false_alarms: lambda base_rate: RUNS.items(),
        faults_found: lambda base_rate: [(fewest_rows(base_rate), 100), (max(RUNS), 10)],
    }
    with eg.Client.local() as client:
        for measure, sizes in tables.items():
            cases = [
                (Case(base_rate, rows, is_tied), max(round(runs * arguments.scale), 1))
                for base_rate in BASE_RATES
                for rows, runs in sizes(base_rate)
                for is_tied in (False, True)
                if rows <= arguments.most_rows
            ]
            for place, (case, runs) in enumerate(cases):
                _print_row(case, runs, measure(client, case, runs), is_first=not place)


if __name__ == "__main__":
    main()
