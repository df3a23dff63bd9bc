"""Reads JSON Lines and JSON arrays. Values stay text, or lists of text, since types may change from row to row."""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from ..errors import FileError
from .headers import Wanted, column_indexes, loose_name
from .table import LINE, NoRows, Table, TextTable

# Python writes NaN and Infinity, which JSON lacks. NaN becomes null, and Infinity is quoted. So is a number such as
# 4.00012E+15, whose spelling shows that it was rounded.
_STRING_OR_SPECIAL = re.compile(r'("(?:[^"\\\n]|\\.)*")|(NaN)|(-?Infinity|-?\d[\d.]*[eE]\+\d+)')
_FIRST_RECORDS = 10_000


class JsonLines(TextTable):
    def __init__(self, head: str, rest: IO[str], wanted: Wanted, may_grow: bool) -> None:
        super().__init__(head, rest, 1, may_grow)
        whole_lines = head[: head.rfind("\n") + 1].rstrip() or head
        first = next(_objects(whole_lines, 1))
        self.first_row = json.dumps(first, sort_keys=True)
        self.first_cells = {loose_name(key): value for key, value in first.items()}
        # The first value under each key shows whether it holds lists.
        examples: dict[str, Any] = {}
        for row in _objects(whole_lines if may_grow else head, 1):
            examples |= {key: value for key, value in row.items() if examples.get(key) is None}
            if all(examples.get(name) is not None for name in wanted.names):
                break
        keys = list(examples)
        self._keys = {name: keys[position] for name, position in column_indexes(wanted, keys).items()}
        self.names = list(self._keys)
        self._schema = {
            key: pl.List(pl.String) if isinstance(examples[key], list) else pl.String() for key in self._keys.values()
        }

    def _rows(self, text: str, first_line: int) -> pl.DataFrame:
        lines = [number for number, line in enumerate(text.split("\n"), first_line) if line.strip()]
        if not lines:
            return pl.DataFrame()
        if "NaN" in text or "Infinity" in text or ("+" in text and ("e+" in text or "E+" in text)):
            text = _STRING_OR_SPECIAL.sub(lambda found: found[1] or ("null" if found[2] else f'"{found[3]}"'), text)
        try:
            rows = pl.read_ndjson(text.encode(), schema=self._schema)
        except pl.exceptions.PolarsError:
            self._refuse_first_bad_line(text, first_line, lines)  # Polars does not say which it was.
            raise
        columns = {name: rows[key] for name, key in self._keys.items()}
        return pl.DataFrame({LINE: pl.Series(lines, dtype=pl.Int64), **columns})

    def _refuse_first_bad_line(self, text: str, first_line: int, lines: list[int]) -> None:
        for line, row in zip(lines, _objects(text, first_line), strict=True):
            for key, kind in self._schema.items():
                if kind == pl.List and not isinstance(row.get(key), list | None):
                    raise FileError(
                        f"{self.line_noun} {line:,} has one value for {key!r}, where earlier ones have a list"
                    )


def json_array(text: str, wanted: Wanted) -> Table:
    """The array is held in memory, and read as JSON Lines with a record on each line."""
    try:
        records = json.loads(text, parse_float=str)
    except json.JSONDecodeError as error:
        raise FileError(
            f"it is not one JSON array: {error.msg}, at line {error.lineno:,}, column {error.colno:,}"
        ) from None
    if not records:
        return NoRows(wanted.required)
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise FileError(f"record {number:,} is not a JSON object")
    lines = [json.dumps(record) + "\n" for record in records]
    table = JsonLines("".join(lines[:_FIRST_RECORDS]), io.StringIO("".join(lines[_FIRST_RECORDS:])), wanted, False)
    table.line_noun = "record"
    return table


def _objects(text: str, first_line: int) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text.split("\n"), first_line):
        if line.strip():
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise FileError(
                    f"line {number:,} is not one JSON object: {error.msg}, at column {error.colno}"
                ) from None
            if not isinstance(row, dict):
                raise FileError(f"line {number:,} is not a JSON object")
            yield row
