"""Finds what a batch adds to its model: a new version, slice values, their order, or a `PayloadLayout`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core import limits
from ...core.columns.checker import Categorical
from ...core.tasks.slices import within_limit
from ...store import Cursor, models
from ..models.model import LAYOUTS, Model, order_list, slice_list
from ..segments.payloads import PayloadLayout
from .intake import Intake

_LAYOUTS_PER_MODEL = 100_000


class NewNames(NamedTuple):
    version: str  # "" if the model has it
    lists: dict[str, list[str]]

    def added_to(self, model: Model) -> Model:
        longer = {name: model.lists.get(name, []) + added for name, added in self.lists.items()}
        return replace(model, lists=model.lists | longer)

    def write(self, cursor: Cursor, model: Model) -> None:
        if self.version:
            models.add_version(cursor, model.id, self.version)
        for name, added in self.lists.items():
            models.extend_list(cursor, model.id, name, len(model.lists.get(name, ())), added)
        models.revise(cursor, model.id)


def with_names(model: Model, intake: Intake, most_slice_values: int) -> tuple[Intake, NewNames | None]:
    """Keeps the batch's slice values within their limit, and finds the names that the model lacks, if any."""
    checked, slices, wanted = intake.checked, {}, {}
    for name, column in checked.rows.slices.items():
        if (known_codes := model.slice_codes(name, column)).min() >= 0:
            slices[name] = Categorical(model.lists[slice_list(name)], known_codes)
            continue
        if checked.bad is not None:
            # A skipped row's value must not count towards the limit.
            column = Categorical(column.names, np.where(checked.bad, column.codes[checked.bad.argmin()], column.codes))
        names, codes = slices[name] = within_limit(column, model.codes(slice_list(name)), most_slice_values)
        wanted[slice_list(name)] = [names[code] for code in np.bincount(codes).nonzero()[0].tolist()]
    for name, order in checked.slice_orders.items():
        known = model.codes(order_list(name))
        wanted[order_list(name)] = [value for value in order if value not in known][: limits.SLICE_VALUES - len(known)]
    if slices:
        limits.check_count("slice columns in one model", len({*model.slice_columns, *slices}), limits.SLICE_COLUMNS)
        intake = intake._replace(checked=checked._replace(rows=replace(checked.rows, slices=slices)))
    if intake.has_outputs:
        layout, layouts = PayloadLayout.of(intake.version, checked.task, checked.rows).to_json(), model.codes(LAYOUTS)
        if layout not in layouts:
            limits.check_count("versions and sets of columns", len(layouts) + 1, _LAYOUTS_PER_MODEL)
            wanted[LAYOUTS] = [layout]
    lacking = {name: [item for item in items if item not in model.codes(name)] for name, items in wanted.items()}
    lists = {name: items for name, items in lacking.items() if items and checked.skipped < checked.rows.count}
    version = intake.version if intake.has_outputs and intake.version not in model.versions else ""
    return intake, NewNames(version, lists) if version or lists else None
