"""The base classes that turn a result into text, HTML or plain data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import numpy as np

from evalgauge._results.classes import Confusion
from evalgauge._results.history_layout import history_sections
from evalgauge._results.report_data import ReportData
from evalgauge.display import Document, to_text

_DENSE_CLASSES = 100
_REPORT_FIELDS = (
    *("task", "rows", "weight", "confidence", "start", "end", "threshold_in_use", "metrics", "warnings"),
    *("classes", "confusion", "curves", "threshold", "slices", "weak_slices", "estimated", "drift", "labelling"),
)


class Drawable:
    """Shows a result as a page or in a notebook. A subclass defines `_layout`."""

    __slots__ = ()

    def _layout(self) -> Document:
        raise NotImplementedError

    def to_document(self, history: Sequence[ReportData] | None = None) -> Document:
        """Returns the layout, for a renderer of `evalgauge.display`. `history` is as in `to_html`."""
        document = self._layout()
        if history is None:
            return document
        return document._replace(sections=[*document.sections, *history_sections(history, "Warnings over time")])

    def to_html(self, title: str | None = None, history: Sequence[ReportData] | None = None) -> str:
        """Returns one self-contained page, which works offline. Save it as UTF-8.

        `history` is what `client.history` returned, to be drawn on the same page.
        """
        if not _can_draw():
            raise ImportError('Drawing needs the "files" extra: in a clone of evalgauge, run pip install ".[files]"')
        from evalgauge.display.html import to_page

        return to_page(self.to_document(history), title)

    def _repr_html_(self) -> str | None:
        if not _can_draw():
            return None  # The notebook then shows the text.
        from evalgauge.display.html import to_fragment

        return to_fragment(self.to_document())


class Result(Drawable):
    """A result that also prints as text and converts to plain data."""

    def to_dict(self) -> dict[str, Any]:
        """Returns plain data that is strict JSON: times are ISO 8601, and infinities "Infinity" or "-Infinity".

        A confusion matrix is there as its cells that are not 0, and up to 100 classes as a `matrix` too.
        """
        plain: dict[str, Any] = plain_data(self)
        return plain

    def __repr__(self) -> str:
        return to_text(self.to_document())


def _can_draw() -> bool:
    return all(map(find_spec, ("matplotlib", "jinja2")))


def plain_data(value: Any) -> Any:
    """Converts a result, or anything inside one, to the types of JSON."""
    match value:
        case float() if math.isnan(value):
            return None
        case float() if math.isinf(value):
            return "Infinity" if value > 0 else "-Infinity"
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return [plain_data(each) for each in value]
        case np.ndarray():
            return plain_data(value.tolist())
        case Mapping():
            return {name: plain_data(each) for name, each in value.items()}
        case datetime():
            return value.isoformat()
        case ReportData():
            return {name: plain_data(getattr(value, name)) for name in _REPORT_FIELDS}
        case Confusion():
            cells = [{"label": at[0], "prediction": at[1], "weight": weight} for at, weight in value.cells.items()]
            matrix = value.matrix if len(value.classes) <= _DENSE_CLASSES else None
            return plain_data({"classes": value.classes, "matrix": matrix, "cells": cells})
    return {field.name: plain_data(getattr(value, field.name)) for field in dataclasses.fields(value)}


def plain_value(value: Any) -> Any:
    """Converts a model's setting, which may be any object, to a number or text."""
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if value is None or isinstance(value, str | int | float) else str(value)
