"""Rewrites the tables in docs/ that list metrics, warnings and gauges: `python -m scripts.generate_reference`.

A table goes between `<!-- generated: NAME -->` and `<!-- end generated -->`, where NAME is a key of TABLES.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from evalgauge_service.core.metrics.registry import METRICS, metrics_of
from evalgauge_service.core.tasks import KINDS, kinds_in
from evalgauge_service.core.warnings import CHECKS
from evalgauge_service.exporter.families import FAMILIES

DOCS = Path(__file__).parents[1] / "docs"
BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end generated -->)", re.DOTALL)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def task_metrics(kind: str) -> str:
    rows = ([f"`{name}`", metric.meaning, metric.better] for name, metric in metrics_of(KINDS[kind]()).items())
    return table(["metric", "meaning", "better"], rows)


def class_metrics() -> str:
    rows = ([f"`{it.name}`", ", ".join(kinds_in(it.family)), it.meaning] for it in METRICS if it.per_class)
    return table(["metric", "tasks", "meaning"], rows)


def warnings() -> str:
    rows = []
    for code, check in sorted(CHECKS.items()):
        kinds = [kind for kind, task in KINDS.items() if check.finder_for(task())]
        rows.append([f"`{code}`", "all" if None in check.finders else ", ".join(kinds), check.when])
    return table(["code", "tasks", "raised when"], rows)


def gauges(scope: str) -> str:
    """Those whose names begin with the scope. Intervals, and twins for all versions, are marks."""
    rows = []
    for name, labels, meaning in FAMILIES.values():
        own_scope = next((prefix for prefix in ("class_", "slice_") if name.startswith(prefix)), "")
        is_mirror = name.startswith("model_") and name.removeprefix("model_") in FAMILIES
        if own_scope == scope and not is_mirror and not name.endswith(("_low", "_high")):
            marks = "±" * (f"{name}_low" in FAMILIES) + "Σ" * (f"model_{name}" in FAMILIES)
            rows.append([f"`evalgauge_{name}`", marks, ", ".join(labels), meaning])
    return table(["gauge", "also", "labels", "meaning"], rows)


TABLES: dict[str, Callable[[], str]] = {
    **{f"{kind} metrics": partial(task_metrics, kind) for kind in KINDS},
    "class metrics": class_metrics,
    "warnings": warnings,
    **{f"{scope or 'plain_'}gauges": partial(gauges, scope) for scope in ("", "class_", "slice_")},
}


def regenerated(page: str) -> str:
    return BLOCK.sub(lambda block: f"{block[1]}\n{TABLES[block[2]]()}\n{block[3]}", page)


def main() -> None:
    for path in DOCS.glob("*.md"):
        page = path.read_text(encoding="utf-8")
        if (current := regenerated(page)) != page:
            path.write_text(current, encoding="utf-8")


if __name__ == "__main__":
    main()
