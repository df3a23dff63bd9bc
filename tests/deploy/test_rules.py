"""`promtool test rules`: each alert fires and stays quiet, with one replica and with five."""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

from evalgauge_service.exporter.families import FAMILIES
from tests.programs import require_program

RULES = Path(__file__).parents[2] / "deploy" / "prometheus" / "rules.yml"
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load(RULES.read_text())["groups"]
    for rule in group["rules"]
    if "alert" in rule
}
MODEL, VERSION = {"model": "m"}, {"model": "m", "version": "v1"}
OBJECTIVE = {"objective": "recall >= 0.8"}


class Case(NamedTuple):
    series: list  # of every replica: names, labels, and values by minute
    fired: dict | None = None  # the labels of the case's alert, if it fires. No other alert may
    minutes: int = 30
    first_only: tuple = ()  # series that differ on the first replica


def series(name, value, **labels):
    name = name if name == "up" else f"evalgauge_{name}"
    return name, labels, value


def by_window(name, labels, hour, day, week):
    return [series(name, value, **labels, window=it) for it, value in (("1h", hour), ("24h", day), ("7d", week))]


def traffic(predictions=(600, 9_000, 9_000), rows=(600, 9_000, 9_000)):
    return [*by_window("model_predictions", MODEL, *predictions), *by_window("model_rows", MODEL, *rows)]


def objective(version, model, rows_today=500):
    return [
        series("rows", rows_today, **VERSION, window="24h"),
        *by_window("objective_breached", VERSION | OBJECTIVE, *version),
        *by_window("model_objective_breached", MODEL | OBJECTIVE, *model),
    ]


def ages(**by_model):
    of_each = [series("model_gauges_age_seconds", age, model=model) for model, age in by_model.items()]
    return [*of_each, series("gauges_age_seconds", max(by_model.values()))]


def fox(name, hour, week, weight=1):
    """Among 1,000 rows an hour."""
    rows = 1_000, 24_000, 168_000
    return [
        *by_window("rows", VERSION, *rows),
        *by_window("weight", VERSION, *scaled(rows, weight)),
        *by_window(name, VERSION | {"class": "fox"}, *scaled((hour, week / 7, week), weight)),
    ]


def scaled(values, factor):
    return [value * factor for value in values]


def drift(severity, code="PREDICTION_DRIFT", window="1h"):
    return [series("warning_severity", severity, **VERSION, window=window, code=code)]


def calls(code, values="0+5x30", method="Record"):
    return [series("requests_total", values, method=method, code=code)]


CASES = {
    "EvalgaugeObjectiveBreached": [
        Case(objective((1, 1, 0), (1, 0, 0)), VERSION | OBJECTIVE),
        Case(objective((0, 0, 0), (0, 1, 0)), MODEL | OBJECTIVE),
        Case(objective((0, 0, 0), (0, 0, 0))),
        Case(objective((0, 0, 1), (0, 0, 1), rows_today=0)),
    ],
    "EvalgaugeModelSilent": [
        Case(traffic(predictions=(0, 9_000, 9_000)), MODEL),
        Case(traffic(predictions=("600x1430 0x40", 9_000, 9_000)), MODEL, minutes=1_460),
        Case(traffic(predictions=(0, 0, 9_000)), MODEL, minutes=1_460),
        Case(traffic()),
        Case(traffic(predictions=(0, 9_000, 9_000)), minutes=1_460),
        Case(traffic(predictions=(0, 30, 30), rows=(0, 30, 30))),
    ],
    "EvalgaugeLabelsStopped": [
        Case(traffic(rows=(0, 9_000, 9_000)), MODEL),
        Case([*traffic(), *by_window("model_defaulted_rows", MODEL, 600, 8_000, 8_000)], MODEL),
        Case([*traffic(), *by_window("model_defaulted_rows", MODEL, 590, 8_000, 8_000)]),
        Case(traffic(rows=(0, 9_000, 9_000)), minutes=1_460),
        Case(traffic(rows=(0, 0, 0))),
    ],
    "EvalgaugeDrift": [
        Case(drift(2), VERSION | {"code": "PREDICTION_DRIFT"}),
        Case(drift(1)),
        Case(drift(2, window="5m")),
        Case(drift(3, code="CLASS_IMBALANCE")),
    ],
    **{
        alert: [
            Case(fox(name, 0, 16_800), VERSION | {"class": "fox"}),
            Case(fox(name, 1, 16_800)),
            Case(fox(name, 0, 1_680)),
            Case(fox(name, 0, 1_680, weight=100)),
        ]
        for alert, name in (
            ("EvalgaugeClassVanished", "class_rows"),
            ("EvalgaugeClassNoLongerPredicted", "class_predicted_rows"),
        )
    },
    "EvalgaugeRowsSkipped": [
        Case([*traffic(), series("model_skipped_rows", 7, **MODEL, window="1h")], MODEL),
        Case([*traffic(), series("model_skipped_rows", 5, **MODEL, window="1h")]),
    ],
    "EvalgaugeSeriesOmitted": [
        Case([series("omitted", 9, **MODEL, what="series")], MODEL),
        Case([series("omitted", 9, **MODEL, what="classes")]),
    ],
    "EvalgaugeBatchesRejected": [
        Case(calls("INVALID_ARGUMENT", 0), {"code": "INVALID_ARGUMENT"}, first_only=calls("INVALID_ARGUMENT")),
        Case([*calls("OK"), *calls("UNAVAILABLE"), *calls("NOT_FOUND", 7), *calls("NOT_FOUND", method="Query")]),
    ],
    "EvalgaugeDown": [
        Case([series("up", 0)], {}),
        Case([series("up", "1x5 stale")], {}),
        Case([series("up", "1x28 0x2")]),
    ],
    "EvalgaugeStoreAway": [
        Case([series("store_up", 0), series("gauges_age_seconds", 900)], {}),
        Case([series("store_up", 1)]),
    ],
    "EvalgaugeGaugesStale": [
        Case([series("gauges_age_seconds", 90)], {}),
        Case(ages(m=90, other=70), {}),
        Case(ages(m=20, other=5)),
    ],
    "EvalgaugeModelGaugesStale": [Case(ages(m=90, other=5), MODEL), Case(ages(m=50, other=5))],
    "EvalgaugeRowsSetAside": [
        Case([series("set_aside_rows", 3, **MODEL)], MODEL),
        Case([series("set_aside_rows", 0, **MODEL)]),
    ],
}
# These need another replica that is well.
WITH_OTHERS = {
    "EvalgaugeReplicaDown": [
        Case([], {"job": "evalgauge", "instance": "replica-0"}, first_only=[series("up", 0)]),
        Case([], first_only=[series("up", "1x27 0x3")]),
    ],
    "EvalgaugeStoreAway": [Case([series("store_up", 1)], first_only=[series("store_up", 0)])],
    "EvalgaugeModelGaugesStale": [Case(ages(m=5, other=5), first_only=ages(m=90, other=5))],
}


def text_of(name, labels):
    return name + "{" + ",".join(f"{label}={json.dumps(value)}" for label, value in labels.items()) + "}"


def unit_test(alert, number, case, replicas):
    inputs = {}
    for replica in range(replicas):
        for name, labels, value in (series("up", 1), *case.series, *(() if replica else case.first_only)):
            family = FAMILIES.get(name.removeprefix("evalgauge_"))
            assert family is None or labels.keys() <= set(family.labels), name
            target = {"job": "evalgauge", "instance": f"replica-{replica}"}
            inputs[text_of(name, labels | target)] = value if isinstance(value, str) else f"{value}x{case.minutes}"
    firing = {"alertname": alert, "alertstate": "firing", **ALERTS[alert]["labels"]}
    expected = [] if case.fired is None else [{"labels": text_of("ALERTS", firing | case.fired), "value": 1}]
    return {
        "name": f"{alert}, case {number}",
        "interval": "1m",
        "input_series": [{"series": text, "values": values} for text, values in inputs.items()],
        "promql_expr_test": [
            {"expr": 'ALERTS{alertstate="firing"}', "eval_time": f"{case.minutes}m", "exp_samples": expected}
        ],
    }


@pytest.mark.parametrize("replicas", [1, 5])
def test_alerts_fire_and_stay_quiet(tmp_path, replicas):
    tests = [
        unit_test(alert, number, case, replicas)
        for alert, cases in [*CASES.items(), *(WITH_OTHERS.items() if replicas > 1 else ())]
        for number, case in enumerate(cases)
    ]
    path = tmp_path / "rules_test.yml"
    path.write_text(json.dumps({"rule_files": [str(RULES)], "evaluation_interval": "1m", "tests": tests}))
    result = subprocess.run([require_program("promtool"), "test", "rules", path], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("alert", ALERTS)
def test_each_alert_is_tested_both_ways_and_says_what_to_do(alert):
    assert {case.fired is None for case in CASES.get(alert, []) + WITH_OTHERS.get(alert, [])} == {True, False}
    assert ALERTS[alert]["annotations"].keys() == {"summary", "action"}
    assert f"`{alert}`" in (RULES.parents[2] / "docs" / "monitoring.md").read_text()


def test_the_rules_read_gauges_that_exist():
    names = set(re.findall(r"(?<!:)\bevalgauge_(\w+)", RULES.read_text()))
    assert names - FAMILIES.keys() == {"requests_total", "store_up", "gauges_age_seconds", "model_gauges_age_seconds"}
