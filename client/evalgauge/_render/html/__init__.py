"""Results as HTML. Each kind of result registers a `layout`, and one template writes them all."""

import re
from collections.abc import Sequence
from typing import Any

import jinja2

from evalgauge._render.html import comparison, diagnosis, report, search  # noqa: F401 (each registers its pages)
from evalgauge._render.html import history as over_time
from evalgauge._render.html.blocks import layout
from evalgauge._results.report import Report

# Controls cannot be seen, and a lone surrogate cannot be saved.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def page(result: object, title: str | None, history: Sequence[Report] | None) -> str:
    content = layout(result)
    if history is not None:
        charts = over_time.sections(history)  # first, since it checks the history
        content.sections += [over_time.warnings(history, "Warnings over time"), *charts]
    return _TEMPLATES.get_template("page.html").render(page=content, title=title)


def fragment(result: object) -> str:
    return _TEMPLATES.get_template("fragment.html").render(page=layout(result), title=None)


def _printable(value: Any) -> Any:
    if type(value) is not str:
        return value
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), value)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["kind"] = lambda block: type(block).__name__
