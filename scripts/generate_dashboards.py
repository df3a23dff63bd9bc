"""Writes the Grafana dashboards in deploy/grafana/dashboards/."""

import json
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "deploy" / "grafana" / "dashboards"
SOURCE = {"type": "prometheus", "uid": "${source}"}
# PromQL reads nothing between backticks as an escape, so quotes and backslashes in a name stay text.
MODEL = "model=`${model:raw}`"
WINDOW = "window=`${window:raw}`"
HERE = f"{MODEL}, {WINDOW}"
NO_BACKTICK = "/^[^`]*$/"
JOB = 'job="evalgauge"'
WIDTH, HEIGHT = 24, 8
VERDICTS = {"0": ("not breached", "green"), "1": ("breached", "red")}
SEVERITIES = {"1": ("info", "blue"), "2": ("warning", "orange"), "3": ("critical", "red")}


def stored(name, by, where=HERE):
    """Every replica exports the same value."""
    return f"max by ({by}) (evalgauge_{name}{{{where}}})"


def panel(kind, title, queries, description="", width=12, unit="short", words=None, overrides=(), **more):
    """`queries` are by legend."""
    shape = {"instant": True, "format": "table"} if kind == "table" else {"range": True}
    targets = [
        {"refId": chr(ord("A") + index), "datasource": SOURCE, "expr": expr, "legendFormat": legend, **shape}
        for index, (legend, expr) in enumerate(queries.items())
    ]
    defaults = {"unit": unit}
    if words:
        options = {value: {"text": text, "color": colour} for value, (text, colour) in words.items()}
        defaults["mappings"] = [{"type": "value", "options": options}]
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": SOURCE,
        "gridPos": {"w": width, "h": HEIGHT},
        "targets": targets,
        "fieldConfig": {"defaults": defaults, "overrides": list(overrides)},
        **more,
    }


def graph(title, queries, description="", **more):
    return panel("timeseries", title, queries, description, options={"tooltip": {"mode": "multi"}}, **more)


def timeline(title, queries, words, description=""):
    return panel("state-timeline", title, queries, description, words=words, options={"showValue": "auto"})


def table(title, columns, description="", units=None, link=False, **more):
    """`columns` are queries by heading, with the same labels."""
    values = [f"Value #{chr(ord('A') + index)}" for index in range(len(columns))] if len(columns) > 1 else ["Value"]
    organize = {"excludeByName": {"Time": True}, "renameByName": dict(zip(values, columns, strict=True))}
    steps = [{"id": "merge", "options": {}}, {"id": "organize", "options": organize}]
    overrides = [override("byName", heading, unit=unit) for heading, unit in (units or {}).items()]
    if link:
        url = "/d/evalgauge-model?var-model=${__value.text:percentencode}&${window:queryparam}&${source:queryparam}"
        overrides.append(override("byName", "model", links=[{"title": "Open this model", "url": url}]))
    return panel("table", title, columns, description, overrides=overrides, transformations=steps, **more)


def override(matcher, options, **properties):
    listed = [{"id": name.replace("__", "."), "value": value} for name, value in properties.items()]
    return {"matcher": {"id": matcher, "options": options}, "properties": listed}


def variable(name, selector, label, regex):
    query = f"label_values({selector}, {label})"
    return {
        "name": name,
        "type": "query",
        "datasource": SOURCE,
        "query": query,
        "regex": regex,
        "refresh": 2,
        "sort": 1,
    }


def dashboard(uid, title, variables, panels):
    x = y = 0
    for number, each in enumerate(panels, 1):
        if x + each["gridPos"]["w"] > WIDTH:
            x, y = 0, y + HEIGHT
        each["id"] = number
        each["gridPos"] |= {"x": x, "y": y}
        x += each["gridPos"]["w"]
    return {
        "uid": f"evalgauge-{uid}",
        "title": f"evalgauge: {title}",
        "tags": ["evalgauge"],
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-3h", "to": "now"},
        "graphTooltip": 1,
        "links": [{"type": "dashboards", "tags": ["evalgauge"], "keepTime": True}],
        "templating": {"list": [{"name": "source", "type": "datasource", "query": "prometheus"}, *variables]},
        "panels": panels,
    }


def window_variable():
    return variable("window", "evalgauge_model_rows", "window", NO_BACKTICK) | {
        "current": {"text": "1h", "value": "1h"}
    }


def all_models():
    def of_each(name):
        return stored(f"model_{name}", "model", WINDOW)

    def count(expr):
        return f"count by (model) ({expr}) or 0 * {of_each('rows')}"

    last_batch = stored("model_last_batch_timestamp_seconds", "model", "")
    glance = {
        "objectives breached": count(f"{stored('objective_breached', 'model, objective', WINDOW)} == 1"),
        "warnings": count(f"{stored('model_warning_severity', 'model, code', WINDOW)} >= 2"),
        "predictions": of_each("predictions"),
        "labelled rows": of_each("rows"),
        "label coverage": of_each("label_coverage_ratio"),
        "last batch": f"1000 * {last_batch}",
    }
    headlines = " or ".join(
        f'label_replace({of_each(name)}, "metric", "{name}", "", "")'
        for name in ("accuracy", "f1", "roc_auc", "rmse", "r2", "ndcg")
    )
    objectives = {"verdict": stored("objective_breached", "model, version, objective", WINDOW)}
    warnings = {"severity": stored("warning_severity", "model, version, code", WINDOW)}
    units = {"label coverage": "percentunit", "last batch": "dateTimeFromNow"}
    panels = [
        table("Models", glance, "Breaches are of any version.", units, link=True, width=WIDTH),
        table("Objectives", objectives, link=True, words=VERDICTS),
        table("Warnings", warnings, link=True, words=SEVERITIES),
        table("Quality", {"value": headlines}, "All versions together.", link=True),
        graph("Prediction drift", {"{{model}}": of_each("drift_prediction_psi")}, "PSI, for models with a reference."),
    ]
    return dashboard("models", "all models", [window_variable()], panels)


def one_model():
    def with_interval(name, by):
        return {heading: stored(name + end, by) for heading, end in (("value", ""), ("low", "_low"), ("high", "_high"))}

    def of_versions(**names):
        return {f"{{{{version}}}} {legend}": stored(name, "version") for legend, name in names.items()}

    overall = {f"{heading}{{{{k}}}}": expr for heading, expr in with_interval("model_${metric}", "k").items()}
    overall["estimated"] = stored("model_estimated_${metric}", "model")
    overall["{{objective}}"] = stored("model_objective_target", "objective", f'{MODEL}, metric="${{metric}}"')
    band = [
        override("byName", "high", custom__fillBelowTo="low", custom__fillOpacity=15),
        override("byRegexp", "/^(low|high)$/", custom__lineWidth=0, color={"mode": "fixed", "fixedColor": "green"}),
        override("byRegexp", "/^estimated$|[<>]=/", custom__lineStyle={"fill": "dash", "dash": [10, 10]}),
    ]
    classes = {name: stored(f"class_{name}", "version, class") for name in ("rows", "precision", "recall", "f1")}
    slices = with_interval("slice_${metric}", "column, value, k")
    slices = {"metric" if heading == "value" else heading: expr for heading, expr in slices.items()}
    breaches = {"{{version}} {{objective}}": stored("objective_breached", "version, objective")}
    waiting = {
        "{{version}} predictions": stored("waiting_predictions", "version", MODEL),
        "labels": stored("unmatched_labels", "model", MODEL),
    }
    delays = of_versions(median="label_delay_median_seconds", p90="label_delay_p90_seconds")
    panels = [
        graph(
            "${metric}, all versions",
            overall,
            "With its 95% interval, its objective, and the estimate from scores alone if there is a reference.",
            width=WIDTH,
            overrides=band,
        ),
        graph("${metric} by version", {"{{version}} {{k}}": stored("${metric}", "version, k")}),
        table("Versions side by side", with_interval("${metric}", "version, k"), "With 95% intervals."),
        timeline("Objectives", breaches, VERDICTS),
        timeline("Warnings", {"{{version}} {{code}}": stored("warning_severity", "version, code")}, SEVERITIES),
        table("Classes", classes, "The 50 commonest. A binary task has rows alone."),
        table("${metric} by slice", slices, "The 50 largest values of each column, in windows of an hour or more."),
        graph("Drift (PSI)", of_versions(predictions="drift_prediction_psi", labels="drift_label_psi")),
        graph("Rows in the window", of_versions(predictions="predictions", labelled="rows", skipped="skipped_rows")),
        graph("Label coverage", of_versions(coverage="label_coverage_ratio"), width=8, unit="percentunit"),
        graph("Label delay", delays, width=8, unit="s"),
        graph("Waiting to be joined", waiting, width=8),
    ]
    with_intervals = f'{{__name__=~"evalgauge_model_.+_low", {MODEL}}}'
    variables = [
        variable("model", "evalgauge_model_info", "model", NO_BACKTICK),
        window_variable(),
        variable("metric", with_intervals, "__name__", "/^evalgauge_model_(?!estimated_)(.+)_low$/"),
    ]
    return dashboard("model", "one model", variables, panels)


def service():
    def rate(name, by, where=JOB):
        return f"sum by ({by}) (rate({name}{{{where}}}[$__rate_interval]))"

    def by_replica(name):
        return {"{{instance}}": f"max by (instance) ({name}{{{JOB}}})"}

    latency = rate("evalgauge_request_duration_seconds_bucket", "method, le")
    latencies = {f"{{{{method}}}} p{share}": f"histogram_quantile(0.{share}, {latency}) > 0" for share in (50, 99)}
    failures = rate("evalgauge_requests_total", "code", f'{JOB}, code!="OK"')
    up = {"replicas up": f"sum(up{{{JOB}}})", "replicas that reach the store": f"sum(evalgauge_store_up{{{JOB}}})"}
    omitted = f"sum({stored('omitted', 'model, what', JOB)}) or vector(0)"
    size = {"models": f"count({stored('model_info', 'model', JOB)})", "left out by limits": omitted}
    oldest = f"topk(5, min by (model) (evalgauge_model_gauges_age_seconds{{{JOB}}}))"
    set_aside = f"sum({stored('set_aside_rows', 'model', JOB)})"
    panels = [
        panel("stat", "Replicas", up),
        panel("stat", "Gauges", size, "evalgauge_omitted says what is left out."),
        graph("Calls", {"{{method}}": f"{rate('evalgauge_requests_total', 'method')} > 0"}, width=8, unit="reqps"),
        graph(
            "Calls that failed", {"{{code}}": failures}, "UNAVAILABLE is overload or the store.", width=8, unit="reqps"
        ),
        graph("Latency", latencies, width=8, unit="s"),
        graph("Age of the gauges", by_replica("evalgauge_gauges_age_seconds"), unit="s"),
        graph("Models with the oldest gauges", {"{{model}}": oldest}, unit="s"),
        graph("Rows set aside", {"rows": set_aside}, "Rows that could not be joined. The log has the cause."),
        graph("Failed refreshes", {"{{instance}}": rate("evalgauge_refresh_failures_total", "instance")}, unit="ops"),
        graph("CPU cores in use", {"{{instance}}": rate("process_cpu_seconds_total", "instance")}),
        graph("Memory", by_replica("process_resident_memory_bytes"), unit="bytes"),
    ]
    return dashboard("service", "the service", [], panels)


def dashboards():
    """Their text, by path."""
    made = {"models": all_models(), "model": one_model(), "service": service()}
    return {FOLDER / f"{name}.json": json.dumps(each, indent=1) + "\n" for name, each in made.items()}


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text)
