import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import evalgauge as eg
from evalgauge.testing import Model, assert_no_regression, assert_quality, throwaway_server, try_extremes

X = np.random.default_rng(0).normal(size=(500, 2))
Y = X[:, 0] + 0.5 * np.random.default_rng(1).normal(size=500) > 0
GOOD, GUESS = LogisticRegression().fit(X, Y), DummyClassifier().fit(X, np.arange(500) == 0)


def test_a_quality_floor():
    assert isinstance(GOOD, Model)
    assert assert_quality(GOOD, X, Y, task=eg.Binary(), at_least={"f1": 0.8}, at_most={"brier": 0.2}).rows == 500
    with pytest.raises(AssertionError, match=r"recall is 0\.\d+, and should be at least 0.8"):
        assert_quality(GOOD, X, Y, task=eg.Binary(threshold=0.95), at_least={"recall": 0.8})
    with pytest.raises(AssertionError, match="precision is undefined"):
        assert_quality(GUESS, X, Y, task=eg.Binary(), at_least={"precision": 0})


def test_only_a_real_regression_fails():
    assert assert_no_regression(GOOD, GUESS, X, Y, task=eg.Binary()).winner == "model"
    assert assert_no_regression(LinearSVC().fit(X, Y), GOOD, X, Y, task=eg.Binary()).winner is None
    assert assert_no_regression(GUESS, GOOD, X, Y, task=eg.Binary(), tolerance=0.5).winner == "baseline"
    for metric in ("roc_auc", "log_loss", "precision"):
        with pytest.raises(AssertionError, match=r"'baseline' is better|no verdict"):
            assert_no_regression(GUESS, GOOD, X, Y, task=eg.Binary(), metric=metric)


class Burden:
    """Divides by income, cannot take a missing debt, and caps what it says."""

    def predict(self, rows):
        if np.isnan(rows["debt"].to_numpy()).any():
            raise ValueError("no debt")
        ratio = rows["debt"].to_numpy() / rows["income"].to_numpy()
        return np.where(np.isfinite(ratio), ratio.clip(0, 2), ratio)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_extremes_list_crashes_non_finite_outputs_and_the_worst_errors(frame):
    rows = frame({"debt": [1, 2, 9], "income": [2.0, 1.5, 3.0], "town": ["a", "b", "c"]})
    result = try_extremes(Burden(), rows, [0.5, 2 / 1.5, 3], task=eg.Regression())
    assert {each.name for each in result.crashes} == {"debt missing", "all features missing"}
    assert {each.name for each in result.non_finite} == {"income zero", "income missing", "all features zero"}
    assert [(each.name, each.error) for each in result.worst] == [
        ("debt at its highest", 1),
        ("income at its highest", 1),
    ]
    assert "ValueError: no debt" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["probes"][0]["output"] == 0.5

    truth = lambda rows: rows["debt"].to_numpy() / rows["income"].to_numpy()  # noqa: E731
    assert try_extremes(Burden(), rows, task=eg.Regression(), truth=truth).worst[0].name.startswith("debt huge")


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_matrix, np.ndarray.tolist])
def test_extremes_of_a_classifier(convert):
    result = try_extremes(GOOD, convert(X), Y, task=eg.Binary())
    assert {each.name.split()[-1] for each in result.crashes} == {"missing"}
    assert len(result.worst) == 4


def test_extremes_of_text():
    texts, labels = ["so good", "so bad", "no view"], ["up", "down", "level"]
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels)
    assert [each.name for each in try_extremes(model, texts, task=eg.Multiclass()).crashes] == ["feature 0 missing"]


def test_one_line_in_conftest_gives_a_clean_server(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["evalgauge.testing.fixtures"]')
    (tmp_path / "test_it.py").write_text(
        "import evalgauge as eg, pytest\n"
        "@pytest.mark.parametrize('turn', [1, 2])\n"
        "def test_it(evalgauge_client, turn):\n"
        "    evalgauge_client.register('m', eg.Binary())\n"
        "    evalgauge_client.record('m', labels=[1], scores=[0.9])\n"
        "    assert evalgauge_client.query('m').rows == 1\n"
    )
    assert "2 passed" in subprocess.check_output([sys.executable, "-m", "pytest"], cwd=tmp_path, text=True)


def test_a_server_that_cannot_start_says_why():
    with pytest.raises(eg.Error, match="No such option"), throwaway_server("--nonsense"):
        pass
