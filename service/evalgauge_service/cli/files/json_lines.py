"""JSON Lines. Values are read as text, or as lists of text, since their types may change from line to line."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from ..failures import Failure
from .lines import TextTable
from .names import PLACE, Wanted, positions

# Python writes these three, which JSON lacks.
_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\\n]|\\.)*")|(NaN)|(-?Infinity)')


class JsonLines(TextTable):
    def __init__(self, head: str, rest: IO[str], wanted: Wanted, may_grow: bool) -> None:
        super().__init__(head, rest, 1, may_grow)
        whole_lines = head[: head.rfind("\n") + 1].rstrip() or head
        self.first_row = json.dumps(next(_objects(whole_lines, 1)), sort_keys=True)
        examples: dict[str, Any] = {}
        for row in _objects(whole_lines if may_grow else head, 1):
            examples |= {key: value for key, value in row.items() if examples.get(key) is None}
            if all(examples.get(name) is not None for name in wanted.names):
                break
        keys = list(examples)
        self._keys = {name: keys[position] for name, position in positions(wanted, keys).items()}
        self.names = list(self._keys)
        self._schema = {
            key: pl.List(pl.String) if isinstance(examples[key], list) else pl.String() for key in self._keys.values()
        }

    def _rows(self, text: str, first_line: int) -> pl.DataFrame:
        lines = [number for number, line in enumerate(text.split("\n"), first_line) if line.strip()]
        if not lines:
            return pl.DataFrame()
        if "NaN" in text or "Infinity" in text:
            text = _STRING_OR_CONSTANT.sub(lambda found: found[1] or ("null" if found[2] else f'"{found[3]}"'), text)
        try:
            rows = pl.read_ndjson(text.encode(), schema=self._schema)
        except pl.exceptions.PolarsError:
            self._refuse_first_bad_line(text, first_line, lines)  # Polars does not say which it was.
            raise
        columns = {name: rows[key] for name, key in self._keys.items()}
        return pl.DataFrame({PLACE: pl.Series(lines, dtype=pl.Int64), **columns})

    def _refuse_first_bad_line(self, text: str, first_line: int, lines: list[int]) -> None:
        for line, row in zip(lines, _objects(text, first_line), strict=True):
            for key, kind in self._schema.items():
                if kind == pl.List and not isinstance(row.get(key), list | None):
                    raise Failure(f"line {line:,} has one value for {key!r}, where earlier lines have a list")


def _objects(text: str, first_line: int) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text.split("\n"), first_line):
        if line.strip():
            try:
                row = json.loads(line)
            except json.JSONDecodeError as error:
                raise Failure(f"line {number:,} is not one JSON object: {error.msg}, at column {error.colno}") from None
            if not isinstance(row, dict):
                raise Failure(f"line {number:,} is not a JSON object")
            yield row
