"""From scikit-learn models, through a server process and a real Prometheus, to PromQL."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score, root_mean_squared_error

from ..prometheus import Prometheus
from ..servers import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_promql_returns_scikit_learns_values(own_server, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr("sys.argv", ["example", own_server.address])
    example = runpy.run_path(str(EXAMPLES / "scikit_learn.py"), run_name="__main__")
    runpy.run_path(str(EXAMPLES / "scikit_learn_stubs.py"), run_name="__main__")
    assert capsys.readouterr().out.count("CLASS_IMBALANCE") == 2

    cancer, digits, diabetes = (example[name]() for name in ("breast_cancer", "digits", "diabetes"))
    malignant = cancer["labels"] == "malignant"
    expected = {
        ("breast-cancer", "f1"): f1_score(malignant, cancer["scores"] >= 0.5),
        ("breast-cancer", "roc_auc"): roc_auc_score(malignant, cancer["scores"]),
        ("digits", "f1"): f1_score(digits["labels"], np.argmax(digits["scores"], axis=1), average="macro"),
        ("digits", "roc_auc"): roc_auc_score(digits["labels"], digits["scores"], multi_class="ovr"),
        ("diabetes", "rmse"): root_mean_squared_error(diabetes["labels"], diabetes["predictions"]),
    }
    with Prometheus(tmp_path / "prometheus", [f"127.0.0.1:{own_server.metrics_port}"]) as prometheus:
        eventually(lambda: prometheus.value('count(evalgauge_rows{window="1h"} > 0)') == 6)
        for version in ("client", "stubs"):
            selector = f'version="{version}", window="1h"'
            for (model, metric), value in expected.items():
                found = prometheus.value(f'evalgauge_{metric}{{model="{model}", {selector}}}')
                assert found == pytest.approx(value, abs=2e-5 if metric == "roc_auc" else 1e-9), (
                    model,
                    version,
                    metric,
                )
            warned = prometheus.query(f'evalgauge_warning{{code="CLASS_IMBALANCE", {selector}}}')
            assert [(labels["model"], value) for labels, value in warned] == [("breast-cancer", 1)]
