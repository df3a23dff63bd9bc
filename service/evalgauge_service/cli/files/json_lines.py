"""JSON Lines. Values are read as text, or as lists of text, since their types may change from line to line."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

import polars as pl

from ..failures import Failure
from .lines import blocks_of
from .names import PLACE, positions

# Python writes these three, which JSON lacks.
_STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\\n]|\\.)*")|(NaN)|(-?Infinity)')


class JsonLines:
    place = "line"
    separator: str | None = None

    def __init__(self, head: str, rest: IO[str], wanted: Sequence[str]) -> None:
        self._texts = blocks_of(head, rest, 1, quoted=False)
        self.first_row = json.dumps(next(_objects(head, 1)), sort_keys=True)
        examples: dict[str, Any] = {}
        for row in _objects(head, 1):
            examples |= {key: value for key, value in row.items() if examples.get(key) is None}
            if all(examples.get(name) is not None for name in wanted):
                break
        keys = list(examples)
        self._keys = {name: keys[position] for name, position in positions(wanted, keys).items()}
        self._schema = {
            key: pl.List(pl.String) if isinstance(examples[key], list) else pl.String() for key in self._keys.values()
        }

    def blocks(self) -> Iterator[pl.DataFrame]:
        for first_line, text in self._texts:
            lines = [number for number, line in enumerate(text.split("\n"), first_line) if line.strip()]
            if not lines:
                continue
            if "NaN" in text or "Infinity" in text:
                text = _STRING_OR_CONSTANT.sub(
                    lambda found: found[1] or ("null" if found[2] else f'"{found[3]}"'), text
                )
            try:
                rows = pl.read_ndjson(text.encode(), schema=self._schema)
            except pl.exceptions.PolarsError:
                self._refuse_first_bad_line(text, first_line, lines)  # Polars does not say which it was.
                raise
            columns = {name: rows[key] for name, key in self._keys.items()}
            yield pl.DataFrame({PLACE: pl.Series(lines, dtype=pl.Int64), **columns})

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
