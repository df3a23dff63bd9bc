import numpy as np
import pandas as pd
import pytest

import evalgauge as eg
from evalgauge.tuning import resample, split, suggest_methods

LABELS = np.random.default_rng(0).permutation(np.repeat(["ok", "late", "fraud"], [880, 100, 20]))


def counts(labels):
    return pd.Series(labels).value_counts().to_dict()


def test_a_split_is_60_20_20_and_seeded():
    parts = split(1000)
    assert list(map(len, parts)) == [600, 200, 200]
    assert sorted(np.concatenate(parts)) == list(range(1000))
    assert list(split(LABELS).test) == list(parts.test) != list(split(1000, seed=1).test)
    assert list(map(len, split(10, shares=(0.7, 0, 0.3)))) == [7, 0, 3]
    assert list(map(len, split(3))) == [1, 1, 1]


def test_a_stratified_split_keeps_the_mix():
    _, validation, test = split(LABELS, stratify=pd.Series(LABELS, dtype="category"))
    assert counts(LABELS[validation]) == counts(LABELS[test]) == {"ok": 176, "late": 20, "fraud": 4}


def test_a_group_is_in_one_set():
    groups = np.random.default_rng(0).integers(100, size=1000).astype(str)
    parts = split(1000, groups=groups)
    assert sum(len(set(groups[rows])) for rows in parts) == len(set(groups))
    assert list(map(len, parts)) == pytest.approx([600, 200, 200], abs=20)


@pytest.mark.parametrize("convert", [np.asarray, pd.Series, lambda days: list(days.astype(str))])
def test_a_split_by_time_never_trains_on_the_future(convert):
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(50, size=1000)
    train, validation, test = (days[rows] for rows in split(1000, times=convert(days)))
    assert train.max() < validation.min() <= validation.max() < test.min()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shares": (60, 20, 20)}, "sum to 1"),
        ({"stratify": [1, 2]}, "each of 4 rows"),
        ({"stratify": [1, 2, None, 1]}, "missing"),
        ({"groups": ["a", "a", "b", "b"]}, "too few"),
        ({"groups": [1, 2, 3, 4], "times": [1, 2, 3, 4]}, "at most one"),
    ],
)
def test_a_bad_split_is_refused(arguments, message):
    with pytest.raises(eg.InvalidInput, match=message):
        split(4, **arguments)


def test_resampling_does_what_the_warning_advises(client):
    report = client.evaluate(eg.Multiclass(), labels=LABELS, predictions=LABELS)
    advice = next(each for each in report.warnings if each.code == "CLASS_IMBALANCE").class_figures
    under, over, both = (resample(LABELS, method) for method in ("under", "over", "both"))
    assert counts(LABELS[under]) == advice["undersample_to"]
    assert counts(LABELS[over]) == advice["oversample_to"]
    assert counts(LABELS[both]) == {n: round(w * advice["support"][n]) for n, w in advice["class_weight"].items()}
    assert (len(set(under)), len(set(over))) == (len(under), len(LABELS))


@pytest.mark.parametrize(
    ("arguments", "first", "also"),
    [
        ({"labelled": False}, "clustering", "anomaly detection"),
        ({}, "tree ensembles", "decision tree"),
        ({"data": "text"}, "linear model", "support vector machine"),
        ({"data": "images"}, "neural network", "neural network"),
        ({"data": "mixed"}, "stacked models", "tree ensembles"),
        ({"rows": 200, "features": 5000}, "support vector machine", "tree ensembles"),
        ({"rows": 10**6, "features": 20}, "tree ensembles", "neural network"),
    ],
)
def test_methods_follow_the_data(arguments, first, also):
    suggested = suggest_methods(**{"labelled": True} | arguments)
    assert suggested.methods[0].name == first
    assert also in str(suggested)
