"""A real server's gauges show what a query says, and its objectives tell a good version from a poor one."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from evalgauge_service.core.tasks import KINDS

from ..gauges.support import gauges_in, metric_gauges
from ..servers import eventually
from .samples import ROWS, sample_of

VERSIONS = ("good", "poor")


@pytest.fixture(scope="module")
def scrapes():
    return {}


@pytest.fixture
def scraped(scrapes, store, server, local):
    """The samples of a scrape. All the tasks are recorded together, so that the gauges are waited for only once."""
    if store not in scrapes:
        with server.client() as client:
            for kind in KINDS:
                sample = sample_of(kind)
                client.register(_model(sample), sample.task, objectives=[_objective(local, sample)])
                for version in VERSIONS:
                    client.record(_model(sample), version=version, **sample.full_rows(version))
            scrapes[store] = eventually(lambda: _samples_once_complete(server))
            for kind in KINDS:
                client.delete_model(_model(sample_of(kind)))
    return scrapes[store]


def test_each_metric_is_a_gauge_with_its_interval(scraped, sample, local):
    for version in VERSIONS:
        report = local.evaluate(sample.task, **sample.full_rows(version))
        expected = metric_gauges(report.metrics) | {("rows", ""): ROWS, ("weight", ""): report.weight}
        found = gauges_in(scraped, model=_model(sample), version=version, window="1h")
        assert {name: found.get(name) for name in expected} == expected
    assert gauges_in(scraped, model=_model(sample), task=sample.task.kind) == {("model_info", ""): 1}


def test_a_slice_has_gauges_for_all_versions_together(scraped, sample, local):
    north = [rows.take(rows["slices"]["shop"] == "north").without("slices") for rows in map(sample.full_rows, VERSIONS)]
    if sample.task.has_groups:
        north[1]["groups"] = north[1]["groups"] + ROWS
    report = local.evaluate(sample.task, **{name: [*north[0][name], *north[1][name]] for name in north[0]})
    found = gauges_in(scraped, model=_model(sample), window="1h", column="shop", value="north")
    assert found == metric_gauges(report.metrics, "slice_") | {("slice_rows", ""): ROWS}


def test_only_the_poor_version_breaches_an_objective(scraped, sample):
    wanted = {"model": _model(sample), "window": "1h"}.items()
    breaches = [it for it in scraped if it.name == "evalgauge_objective_breached" and wanted <= it.labels.items()]
    assert {it.labels["version"]: it.value for it in breaches} == {"good": 0, "poor": 1}


def _model(sample):
    return f"conformance-{sample.task.kind}"


def _objective(local, sample):
    """Asks for the good model's value of the task's main metric."""
    comparison = local.compare(sample.task, **sample.candidates(good="good", poor="poor"))
    target = comparison.reports["good"][comparison.metric].value
    return f"{comparison.metric} {'>=' if comparison.higher_is_better else '<='} {target:.6f}"


def _samples_once_complete(server):
    # Other tests leave models on the server, and parsing their lines would take long.
    lines = [line for line in server.scrape().splitlines() if 'model="conformance-' in line]
    lines = [line for line in lines if 'window="1h"' in line or "window=" not in line]
    totals = [line for line in lines if line.startswith("evalgauge_model_rows{")]
    if [float(line.split()[-1]) for line in totals] != [len(VERSIONS) * ROWS] * len(KINDS):
        return None
    return [it for family in text_string_to_metric_families("\n".join(lines)) for it in family.samples]
