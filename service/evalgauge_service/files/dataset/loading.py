"""All the rows of `evaluate` or `compare`, in memory, with each prediction beside its label."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

import evalgauge as eg
from evalgauge.display import counted

from ..decoding.cells import is_empty, keys_in
from ..decoding.rows import Rows, require_columns
from ..errors import FileError
from ..formats import trec
from ..formats.headers import PLACE, NoSuchColumn, Wanted
from ..formats.source import Source, stacked
from ..spec import Columns, Files
from .pairing import Pairs, pair_ranked_items, pair_rows

_MOST_LISTED = 10


@dataclass
class _Side:
    """The predictions or the labels. Both may come from one file."""

    source: Source
    rows: pl.DataFrame
    columns: Columns
    """The ones that this side gives to the call."""


class Dataset:
    def __init__(
        self, files: Files, columns: Columns, task: eg.Task, version: str | None = None, *, skip: bool = False
    ) -> None:
        """With `skip`, a row with no id is counted as unmatched and not refused."""
        self.columns = _completed(columns, files, task)
        self.notes: list[str] = []
        """What the user should know of rows that were left out or filled in."""
        self.json_fields: dict[str, Any] = {}
        self._files, self._task, self._skip = files, task, skip
        self._pairs: Pairs | None = None
        self._readers: dict[Columns, Rows] = {}
        self._predicted, self._labelled = self._read_two() if files.label_paths else self._read_one()
        if self.columns.versions:
            self._choose_version(version)
        if self.columns.ids and self.columns.labels:
            self._pair()

    def arguments(self, outputs: Columns | None = None) -> dict[str, Any]:
        """The columns of the call. `outputs` narrows the scores and predictions to one candidate's."""
        arguments: dict[str, Any] = {}
        slices: list[pl.Series] = []
        for side in self._sides():
            own = self._reader(side, outputs).arguments(side.rows)
            slices.extend(own.pop("slices", []))
            arguments |= own
        if self._pairs and "is_returned" in self._pairs.rows:
            arguments |= _with_unmatched_items(arguments, self._pairs.rows)
        if self.columns.versions:
            versions = self._versions()
            slices = [*(cells for cells in slices if cells.name != versions.name), versions]
            if "groups" in arguments:
                # Each version ranks a group on its own.
                groups = pl.struct(version=versions, group=arguments["groups"]).rank("dense")
                arguments["groups"] = pl.select(pl.when(~is_empty(arguments["groups"])).then(groups)).to_series()
        return arguments | ({"slices": pl.DataFrame(slices)} if slices else {})

    def failure(self, error: eg.InvalidInput, outputs: Columns | None = None, prefix: str = "") -> FileError:
        """The service's objection, with the file and line that it is about."""
        of_labels = {
            *self._labelled.columns.by_argument,
            *(f"slice {name!r}" for name in self._labelled.columns.slices),
        }
        side = self._labelled if error.column in of_labels else self._predicted
        failure = self._reader(side, outputs).failure(side.rows, error, prefix)
        if error.column == "labels" and "the value is missing" in str(failure) and not self.columns.ids:
            return FileError(f"{failure}. If such rows have no label yet, give --id")
        return failure

    def _sides(self) -> list[_Side]:
        return [self._predicted] if self._labelled is self._predicted else [self._predicted, self._labelled]

    def _reader(self, side: _Side, outputs: Columns | None = None) -> Rows:
        columns = side.columns
        if outputs and side is self._predicted:
            columns = replace(columns, scores=outputs.scores, predictions=outputs.predictions)
        # A reader is kept, since it needs the decimal mark that it found to explain an error.
        return self._readers.setdefault(columns, Rows(side.source, columns, self._files.notation, self._task))

    def _read(self, paths: Sequence[str], wanted: Wanted) -> tuple[Source, pl.DataFrame]:
        with closing(Source(paths, wanted, self._files.notation)) as source:
            return source, stacked(source.blocks())

    def _read_one(self) -> tuple[_Side, _Side]:
        try:
            source, rows = self._read(self._files.paths, Wanted(self.columns.names))
        except NoSuchColumn as failure:
            if len(self._files.paths) > 1:
                hint = "The files are read as one table. To join labels, give --label-file and --id."
                raise FileError(f"{failure}\n{hint}") from None
            raise
        side = _Side(source, rows, replace(self.columns, ids=()))
        return side, side

    def _read_two(self) -> tuple[_Side, _Side]:
        """Weights and slices may be in either file."""
        columns = self.columns
        outputs = replace(columns, labels=(), weights=(), slices=())
        source, rows = self._read(self._files.paths, Wanted(outputs.names, columns.weights + columns.slices))
        here, there = {}, {}
        for argument, names in {"weights": columns.weights, "slices": columns.slices}.items():
            here[argument] = tuple(name for name in names if name in source.names)
            there[argument] = tuple(name for name in names if name not in source.names)
        truth = Columns(labels=columns.labels, **there)
        labelled = self._read(self._files.label_paths, Wanted([*columns.ids, *truth.names], columns.groups))
        return _Side(source, rows, replace(outputs, ids=(), **here)), _Side(*labelled, truth)

    def _versions(self) -> pl.Series:
        return self._reader(self._predicted).versions(self._predicted.rows)

    def _choose_version(self, version: str | None) -> None:
        versions = self._versions()
        known = versions.drop_nulls().unique().sort()
        if version is None:
            if len(known) > 1:
                self.notes.append(f"the overall figures pool {len(known):,} versions; --version reports on one.")
        elif version in known:
            self._predicted.rows = self._predicted.rows.filter(versions == version)
        else:
            listed = ", ".join(map(repr, known.head(_MOST_LISTED)))
            raise FileError(f"no row has version {version!r}. Column {versions.name!r} has {listed:.300}")

    def _pair(self) -> None:
        predicted = self._keys(self._predicted)
        is_one_file = self._labelled is self._predicted
        labelled = predicted if is_one_file else self._keys(self._labelled)
        unlabelled = pl.all_horizontal(is_empty(self._labelled.rows[name]) for name in self.columns.labels)
        labelled = labelled.filter(~pl.select(unlabelled).to_series().gather(labelled["row"]))
        keys = ["row"] if is_one_file else [key for key in ("group", "id") if key in labelled]
        if isinstance(self._task, eg.Ranking) and self.columns.groups:
            pairs = pair_ranked_items(predicted, labelled, keys)
        else:
            pairs = pair_rows(
                predicted, labelled, keys, missing_is_wrong=bool(getattr(self._task, "missing_is_wrong", False))
            )
        if self._predicted.columns.weights and pairs.rows["prediction"].has_nulls():
            raise FileError("labels with no prediction count too, and need a weight; give it in --label-file only")
        self._pairs = pairs
        for side, name in zip(self._sides(), ("prediction", "label"), strict=False):
            side.rows = side.rows.select(pl.all().gather(pairs.rows[name]))
        self.notes += pairs.notes
        self.json_fields = {"unmatched": pairs.unmatched}

    def _keys(self, side: _Side) -> pl.DataFrame:
        """The number and keys of each row. Of rows that are the same in every column, only the first is kept."""
        named = {"id": self.columns.ids, "group": tuple(name for name in self.columns.groups if name in side.rows)}
        reader = Rows(side.source, Columns(ids=named["id"], groups=named["group"]), self._files.notation, self._task)
        read = reader.arguments(side.rows)
        keys = pl.DataFrame({key: keys_in(read[f"{key}s"]) for key, names in named.items() if names})
        if self._files.label_paths and not self._skip:
            for cells in keys:
                if cells.has_nulls():
                    place = side.source.locate(side.rows[PLACE][cells.is_null().arg_true()[0]])
                    raise FileError(f"{place}, column {named[cells.name][0]!r}: the value is missing")
        if side.columns.versions:
            keys = keys.with_columns(version=self._versions())
        distinct = _without_repeats(keys, side)
        if repeats := keys.height - distinct.height:
            self.notes.append(f"{counted(repeats, 'exact repeat')} of a row in {side.source.name} left out.")
        return distinct


def _completed(columns: Columns, files: Files, task: eg.Task) -> Columns:
    if isinstance(task, eg.Ranking) and not (columns.ids or columns.groups or columns.labels):
        if files.label_paths:
            columns = replace(columns, **(trec.DEFAULT_COLUMNS | columns.by_argument))
        elif len(files.paths) > 1:
            raise FileError("name the files' columns; or, for a TREC run, give its judgements as --label-file")
    if files.label_paths and not (columns.ids and columns.labels):
        raise FileError("--label-file needs --label, and --id for the column that both files have")
    require_columns(columns)
    return columns


def _without_repeats(keys: pl.DataFrame, side: _Side) -> pl.DataFrame:
    key = pl.struct(keys.columns)
    keys = keys.with_row_index("row")
    repeats = keys.filter(key.is_duplicated() & pl.col("id").is_not_null())
    if repeats.is_empty():
        return keys
    values = [name for name in side.columns.names if name not in side.columns.groups]
    repeats = repeats.with_columns(values=side.rows[repeats["row"]].select(pl.struct(values)).to_series())
    repeats = repeats.with_columns(first=pl.col("row").first().over(key))
    conflicts = repeats.filter(pl.struct(key.alias("key"), "values").is_first_distinct() & ~key.is_first_distinct())
    if conflicts.height:
        first, again = (side.source.locate(side.rows[PLACE][conflicts[name][0]]) for name in ("first", "row"))
        raise FileError(
            f"id {conflicts['id'][0]!r:.100} has different values at {first} and at {again}; "
            "keep one row for each id, or give --version-column if they are from different versions"
        )
    return keys.filter(~pl.col("row").is_in(repeats.filter(pl.col("row") != pl.col("first"))["row"].implode()))


def _with_unmatched_items(arguments: dict[str, Any], pairs: pl.DataFrame) -> dict[str, Any]:
    """An item that nobody judged is not relevant, and one that the model did not return ranks nowhere."""
    filled = {"groups": pairs["group"]}
    for argument, is_present, value in (("labels", "is_judged", 0.0), ("scores", "is_returned", -math.inf)):
        cells = arguments.get(argument)
        if isinstance(cells, pl.Series) and not cells.dtype.is_nested():
            filled[argument] = cells.cast(pl.Float64).set(~pairs[is_present], value)
    return filled
