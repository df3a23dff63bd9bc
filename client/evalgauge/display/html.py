"""Renders a document as HTML. This file computes the cells and the charts, and the templates write them."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from evalgauge.display.blocks import FOOTNOTE, Bars, Chart, Document, Estimate, Heading, Hint, Section, Table
from evalgauge.display.numbers import interval
from evalgauge.display.plot import Plot

_MOST_ROWS = 1_000
# Control characters cannot be seen, and a lone surrogate cannot be saved.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def to_page(document: Document, title: str | None = None) -> str:
    """Returns a whole page, which loads nothing and has no scripts."""
    return _render("page.html", document, title)


def to_fragment(document: Document) -> str:
    """Returns one element, to go inside a notebook or another page. Its styles reach nothing outside it."""
    return _render("fragment.html", document, None)


def _render(template: str, document: Document, title: str | None) -> str:
    sections = [(section, blocks) for section in document.sections if (blocks := list(_computed_blocks(section)))]
    return _TEMPLATES.get_template(template).render(document=document, sections=sections, title=title)


def _computed_blocks(section: Section) -> Iterator[object]:
    for block in section.blocks_for("page"):
        if isinstance(block, Table):
            yield _filled(block)
        elif isinstance(block, Chart):
            plot = Plot(block)
            block.draw(plot)
            if plot.has_data:
                yield plot.finish()
        elif not isinstance(block, Heading | Hint):
            yield block


class _Row(NamedTuple):
    """`cells` holds each column's text and tag. `bar` is in percent of its cell's width."""

    cells: list[tuple[str, str]]
    bar: Estimate | None


class FilledTable(NamedTuple):
    table: Table[Any]
    rows: list[_Row]
    scale: "_Scale | None"


class _Scale(NamedTuple):
    """The range of values that a table's bars share."""

    heading: str
    start: float
    stop: float

    def percent(self, value: float) -> float:
        fraction = (value - self.start) / (self.stop - self.start) if self.stop > self.start else 0.5
        return round(100 * min(max(fraction, 0), 1), 1)

    def bar(self, estimate: Estimate) -> Estimate | None:
        value = estimate.value
        if value is None or not self.start <= value <= self.stop:
            return None
        return Estimate(*(self.percent(value if each is None else each) for each in estimate))


def _scale(bars: Bars[Any], estimates: Sequence[Estimate]) -> _Scale:
    if bars.is_unit:
        return _Scale(bars.heading, 0, 1)
    values = [bars.guide, *(value for estimate in estimates for value in estimate)]
    finite = [value for value in values if value is not None and math.isfinite(value)]
    start, stop = min(finite, default=0), max(finite, default=1)
    return _Scale(f"{bars.heading}, on a scale of {interval(start, stop)}", start, stop)


def _filled(table: Table[Any]) -> FilledTable:
    columns, items = table.columns_for("page"), table.items
    if table.tagged_first:
        items = sorted(items, key=lambda item: not any(column.tag and column.tag(item) for column in columns))
    items = items[:_MOST_ROWS]
    estimates = [table.bars.estimate(item) if table.bars else Estimate(None) for item in items]
    scale = _scale(table.bars, estimates) if table.bars else None
    rows = []
    for item, estimate in zip(items, estimates, strict=True):
        cells = [("".join(column.cell(item)), column.tag(item) if column.tag else "") for column in columns]
        rows.append(_Row(cells, scale.bar(estimate) if scale else None))
    return FilledTable(table._replace(columns=columns), rows, scale)


def _short_amount(weight: float) -> str:
    """Writes a weight in few enough digits for a cell of a large matrix."""
    return f"{weight:,.0f}" if 100 <= weight < 1e12 else f"{weight:.3g}"


def _printable(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), value)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_printable,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"class_name": lambda block: type(block).__name__, "short_amount": _short_amount}
_TEMPLATES.globals["FOOTNOTE"] = FOOTNOTE
