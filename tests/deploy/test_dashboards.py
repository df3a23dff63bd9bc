"""Asks Prometheus every dashboard query, with the demo as its target."""

import json
import re
import subprocess
from string import Template

import pytest

import evalgauge as eg
from scripts.generate_dashboards import dashboards
from tests.prometheus import Prometheus
from tests.servers import COMMAND, Server, eventually

DASHBOARDS = {path.stem: json.loads(text) for path, text in dashboards().items()}
ODD = 'a"b\\c.*} or {模型'
METRICS = {"demo-fraud": "roc_auc", "demo-tickets": "accuracy", "demo-delivery": "rmse", ODD: "recall"}


def queries(name):
    return [target["expr"] for panel in DASHBOARDS[name]["panels"] for target in panel["targets"]]


def filled(query, model="demo-fraud"):
    values = {"model": model, "metric": METRICS[model], "window": "1h", "__rate_interval": "1m"}
    return Template(query.replace(":raw}", "}")).substitute(values)


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """The server; a Prometheus that scrapes it; and one that takes it for five replicas."""
    folder = tmp_path_factory.mktemp("dashboards")
    with Server(folder / "server") as server, server.client() as client:
        address = f"127.0.0.1:{server.metrics_port}"
        alias = [
            {"source_labels": ["__address__"], "target_label": "instance"},
            {"target_label": "__address__", "replacement": address},
        ]
        with (
            Prometheus(folder / "one", [address]) as one,
            Prometheus(folder / "five", [f"replica-{it}:1" for it in range(5)], relabel_configs=alias) as five,
        ):
            demo = [*COMMAND, "demo", "--address", server.address, "--seconds", "0"]
            subprocess.run(demo, check=True, capture_output=True)
            client.register(ODD, eg.Binary())
            client.record(ODD, labels=[1, 1, 1, 1], predictions=[1, 1, 1, 0])
            eventually(lambda: all(len(it.query("count by (model) (evalgauge_recall)")) == 3 for it in (one, five)), 60)
            yield server, one, five


def test_the_files_are_current():
    for path, text in dashboards().items():
        assert path.read_text() == text, "run python scripts/generate_dashboards.py"


@pytest.mark.parametrize("name", DASHBOARDS)
def test_they_need_nothing_that_provisioning_leaves_unfilled(name):
    dashboard = DASHBOARDS[name]
    defined = {variable["name"] for variable in dashboard["templating"]["list"]}
    assert set(re.findall(r"\$\{?([a-zA-Z]\w*)", json.dumps(dashboard))) == defined
    assert all(panel["datasource"]["uid"] == "${source}" for panel in dashboard["panels"])


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_query_returns_data(watched, name):
    _, one, _ = watched
    for query in queries(name):
        eventually(lambda query=query: any(one.query(filled(query, model)) for model in METRICS if model != ODD))


@pytest.mark.parametrize("name", ["models", "model"])
def test_five_replicas_show_the_same_values(watched, name):
    def values(prometheus, query):
        return {json.dumps(labels, sort_keys=True): value for labels, value in prometheus.query(query)}

    _, one, five = watched
    for query in {filled(query, model) for query in queries(name) for model in METRICS}:
        # The two scrape at different moments, and windows move on each minute.
        eventually(lambda query=query: values(one, query) == values(five, query))


def test_five_replicas_add_up_on_the_service_dashboard(watched):
    _, one, five = watched
    replicas, _, models, *_ = queries("service")
    assert [(it.value(replicas), it.value(models)) for it in (one, five)] == [(1, 4), (5, 4)]


def test_an_odd_name_selects_its_model_alone(watched):
    _, one, _ = watched
    assert one.value(filled(queries("model")[0], ODD)) == 0.75


def test_variables_offer_the_models_windows_and_metrics(watched):
    _, one, _ = watched
    offered = {}
    for variable in DASHBOARDS["model"]["templating"]["list"][1:]:
        selector, label = re.fullmatch(
            r"label_values\((.+), (\w+)\)", filled(variable["query"], "demo-delivery")
        ).groups()
        values = one.api(f"label/{label}/values", **{"match[]": selector})
        matches = (re.search(variable["regex"].strip("/"), value) for value in values)
        offered[variable["name"]] = {match[match.lastindex or 0] for match in matches if match}
    assert offered["model"] == METRICS.keys()
    assert offered["window"] == {"5m", "1h", "24h", "7d"}
    assert {"rmse", "r2"} <= offered["metric"]
    assert "accuracy" not in offered["metric"]
