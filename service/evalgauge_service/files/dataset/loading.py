"""Reads all the rows of `evaluate` or `compare` into memory, with each prediction beside its label."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalgauge.columns import COLUMNS, OUTPUT_COLUMNS
from evalgauge.display import counted
from evalgauge.errors import InvalidInput
from evalgauge.tasks import Task

from ..decoding.cells import all_empty, is_empty, keys_in
from ..decoding.decoder import Decoder, EmptyCell
from ..errors import FileError, fault_of
from ..formats import trec
from ..formats.headers import NoSuchColumn, Wanted
from ..formats.source import Source, stacked
from ..formats.table import LINE
from ..spec import Columns, Files
from .pairing import pair_ranked_items, pair_rows

_MOST_LISTED = 10


@dataclass
class _Side:
    """The rows of the predictions or of the labels. One side is both if they come from the same files."""

    source: Source
    rows: pl.DataFrame
    columns: Columns
    """The columns that this side gives to the call."""
    decoder: Decoder


class Dataset:
    def __init__(
        self,
        files: Files,
        columns: Columns,
        task: Task,
        *,
        version: str | None = None,
        skip: bool = False,
        candidates: Mapping[str, Columns] | None = None,
    ) -> None:
        """Reads and joins the files.

        Args:
            version: Keeps only the rows that have this in the version column.
            skip: Leaves invalid rows out. A row with no id then counts as unmatched.
            candidates: The output columns of each model that is compared. They are read as well as `columns`.
        """
        self.candidates = candidates or {}
        for name in OUTPUT_COLUMNS if self.candidates else ():
            headings = (heading for outputs in self.candidates.values() for heading in outputs[name])
            columns = columns.replace(**{name: tuple(dict.fromkeys(headings))})
        self.columns, self.task = _completed(columns, files, task), task
        self.notes: list[str] = []
        """What the user should know, such as which rows were left out or filled in."""
        self.json_fields: dict[str, Any] = {}
        self._files, self.skips = files, skip
        self._ranked_items: pl.DataFrame | None = None
        self._predicted, self._labelled = self._read_two() if files.label_paths else self._read_one()
        self._candidate_decoders = {name: self._decoder_of(outputs) for name, outputs in self.candidates.items()}
        if self.columns.version_column:
            self._choose_version(version)
        if self.columns["ids"] and self.columns["labels"]:
            self._pair()

    def arguments(self, candidate: str | None = None) -> dict[str, Any]:
        """The columns of the call, with only that candidate's outputs if one is named."""
        arguments: dict[str, Any] = {}
        slices: list[pl.Series] = []
        for decoder, rows in self._decoders(candidate):
            decoded = decoder.arguments(rows)
            slices.extend(decoded.pop("slices", []))
            arguments |= decoded
        if self._ranked_items is not None:
            arguments |= _with_unmatched_items(arguments, self._ranked_items)
        if self.columns.version_column:
            versions = self._versions()
            slices = [*(cells for cells in slices if cells.name != versions.name), versions]
            if "groups" in arguments:
                # Each version ranks a group on its own.
                groups = pl.struct(version=versions, group=arguments["groups"]).rank("dense")
                arguments["groups"] = pl.select(pl.when(~is_empty(arguments["groups"])).then(groups)).to_series()
        return arguments | ({"slices": pl.DataFrame(slices)} if slices else {})

    def locate_error(self, error: InvalidInput) -> FileError:
        """The service's objection, with the file and line that it is about."""
        sides = self._decoders(error.candidate)
        decoder, rows = sides[-1] if sides[-1][0].headings_at_fault(fault_of(error)) else sides[0]
        located = decoder.locate_error(rows, error)
        if isinstance(located, EmptyCell) and error.column == "labels" and not self.columns["ids"]:
            return FileError(f"{located}. If such rows have no label yet, give --id")
        return located

    def _decoders(self, candidate: str | None) -> list[tuple[Decoder, pl.DataFrame]]:
        """The decoder and rows of the predictions, and then those of the labels if they are in other files."""
        decoder = self._predicted.decoder if candidate is None else self._candidate_decoders[candidate]
        labels = [] if self._labelled is self._predicted else [(self._labelled.decoder, self._labelled.rows)]
        return [(decoder, self._predicted.rows), *labels]

    def _decoder(self, source: Source, columns: Columns) -> Decoder:
        return Decoder(source, columns, self._files.notation, self.task)

    def _decoder_of(self, outputs: Columns) -> Decoder:
        columns = self._predicted.columns.replace(**{name: outputs[name] for name in OUTPUT_COLUMNS})
        return self._decoder(self._predicted.source, columns)

    def _read(self, paths: Sequence[str], wanted: Wanted, columns: Columns) -> _Side:
        """Reads the files of one side. It keeps those of `columns` that the files have, apart from the ids."""
        with closing(Source(paths, wanted, self._files.notation)) as source:
            rows = stacked(source.blocks())
        found = {name: tuple(each for each in columns[name] if each in source.names) for name in columns.given}
        columns = columns.replace(**found).replace(ids=())
        return _Side(source, rows, columns, self._decoder(source, columns))

    def _read_one(self) -> tuple[_Side, _Side]:
        try:
            side = self._read(self._files.paths, Wanted(self.columns.headings), self.columns)
        except NoSuchColumn as error:
            if len(self._files.paths) > 1:
                hint = "The files are read as one table. To join labels, give --label-file and --id."
                raise FileError(f"{error}\n{hint}") from None
            raise
        return side, side

    def _read_two(self) -> tuple[_Side, _Side]:
        """Reads the predictions' files and then the labels'.

        An attribute, such as a weight or a slice, is taken from the first that has it.
        """
        columns, outputs = self.columns, self.columns.replace(labels=())
        attributes = [name for name in columns.given if COLUMNS[name].role == "attribute"]
        required = outputs.replace(**dict.fromkeys(attributes, ())).headings
        predicted = self._read(self._files.paths, Wanted(required, columns.with_role("attribute")), outputs)
        rest = {name: tuple(each for each in columns[name] if each not in predicted.rows) for name in attributes}
        truth = Columns(labels=columns["labels"], **rest)
        wanted = Wanted([*columns["ids"], *truth.headings], columns["groups"])
        return predicted, self._read(self._files.label_paths, wanted, truth)

    def _versions(self) -> pl.Series:
        return self._predicted.decoder.versions(self._predicted.rows)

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
        """Joins the sides by id, and leaves each with one row for each pair."""
        is_one_side = self._labelled is self._predicted
        predicted = self._keys(self._predicted)
        labelled = predicted if is_one_side else self._keys(self._labelled)
        labelled = labelled.filter(~all_empty(self._labelled.rows, self.columns["labels"]).gather(labelled["row"]))
        keys = ["row"] if is_one_side else [key for key in ("group", "id") if key in labelled]
        if self.task.has_groups and self.columns["groups"]:
            pairs = pair_ranked_items(predicted, labelled, keys)
            self._ranked_items = pairs.rows
        else:
            missing_is_wrong = self.task.settings.get("missing_is_wrong", False)
            pairs = pair_rows(predicted, labelled, keys, missing_is_wrong=missing_is_wrong)
        if self._predicted.columns["weights"] and pairs.rows["prediction"].has_nulls():
            raise FileError("labels with no prediction count too, and need a weight; give it in --label-file only")
        self._predicted.rows = self._predicted.rows.select(pl.all().gather(pairs.rows["prediction"]))
        if not is_one_side:
            self._labelled.rows = self._labelled.rows.select(pl.all().gather(pairs.rows["label"]))
        self.notes += pairs.notes
        self.json_fields = {"unmatched": pairs.unmatched}

    def _keys(self, side: _Side) -> pl.DataFrame:
        """The number and keys of each row. Of rows that are the same in every column, only the first is kept."""
        groups = tuple(heading for heading in self.columns["groups"] if heading in side.rows)
        decoder = self._decoder(side.source, Columns(ids=self.columns["ids"], groups=groups))
        decoded = decoder.arguments(side.rows)
        columns = {}
        for name in ("ids", "groups") if groups else ("ids",):
            cells = keys_in(decoded[name])
            if cells.has_nulls() and self._files.label_paths and not self.skips:
                row = cells.is_null().arg_true()[0]
                raise FileError(decoder.describe(side.rows, row, self.columns[name], "the value is missing"))
            columns[COLUMNS[name].singular] = cells
        if side.columns.version_column:
            columns["version"] = self._versions()
        keys = pl.DataFrame(columns)
        distinct = _without_repeats(keys, side)
        if repeats := keys.height - distinct.height:
            self.notes.append(f"{counted(repeats, 'exact repeat')} of a row in {side.source.name} left out.")
        return distinct


def _completed(columns: Columns, files: Files, task: Task) -> Columns:
    """Fills in the columns of TREC files, which need not be named, and checks that there are enough."""
    if task.has_groups and not (columns["ids"] or columns["groups"] or columns["labels"]):
        if files.label_paths:
            columns = columns.replace(**trec.DEFAULT_COLUMNS | columns.given)
        elif len(files.paths) > 1:
            raise FileError("name the files' columns; or, for a TREC run, give its judgements as --label-file")
    if files.label_paths and not (columns["ids"] and columns["labels"]):
        raise FileError("--label-file needs --label, and --id for the column that both files have")
    columns.require_any()
    return columns


def _without_repeats(keys: pl.DataFrame, side: _Side) -> pl.DataFrame:
    """Numbers the rows, and keeps the first with each key. It refuses a key whose rows differ."""
    key = pl.struct(keys.columns)
    keys = keys.with_row_index("row")
    repeats = keys.filter(key.is_duplicated() & pl.col("id").is_not_null())
    if repeats.is_empty():
        return keys
    values = [heading for heading in side.columns.headings if heading not in side.columns["groups"]]
    repeats = repeats.with_columns(values=side.rows[repeats["row"]].select(pl.struct(values)).to_series())
    repeats = repeats.with_columns(first=pl.col("row").first().over(key))
    conflicts = repeats.filter(pl.struct(key.alias("key"), "values").is_first_distinct() & ~key.is_first_distinct())
    if conflicts.height:
        first, again = (side.source.locate(side.rows[LINE][conflicts[name][0]]) for name in ("first", "row"))
        raise FileError(
            f"id {conflicts['id'][0]!r:.100} has different values at {first} and at {again}; "
            "keep one row for each id, or give --version-column if they are from different versions"
        )
    return keys.filter(~pl.col("row").is_in(repeats.filter(pl.col("row") != pl.col("first"))["row"].implode()))


def _with_unmatched_items(arguments: dict[str, Any], items: pl.DataFrame) -> dict[str, Any]:
    """Gives ranking items that nobody judged the label 0, and those that the model did not return the score -inf."""
    filled = {"groups": items["group"]}
    for name, is_present, value in (("labels", "is_judged", 0.0), ("scores", "is_returned", -math.inf)):
        cells = arguments.get(name)
        if isinstance(cells, pl.Series) and not cells.dtype.is_nested():
            filled[name] = cells.cast(pl.Float64).set(~items[is_present], value)
    return filled
