"""Text in blocks of whole rows, since Polars would hold all of a pipe or a compressed file in memory."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import IO

import polars as pl

from ..errors import FileError
from .table import Table

_BLOCK_CHARACTERS = 1 << 22


class TextTable(Table):
    """A format with a row on each line. In CSV, a line break within quotes does not end the row."""

    def __init__(self, head: str, rest: IO[str], first_line: int, may_grow: bool) -> None:
        self._head, self._rest, self._first_line, self._may_grow = head, rest, first_line, may_grow

    @abstractmethod
    def _rows(self, text: str, first_line: int) -> pl.DataFrame: ...

    def blocks(self) -> Iterator[pl.DataFrame]:
        line, text = self._first_line, self._head or self._rest.readline()
        while text:
            if self.separator and text.endswith("\n") and '"' in text and text.count('"') % 2:
                text += self._up_to_closing_quote()
            if not text.endswith("\n"):
                # Stop here even if more has been written since, or the rest of this line would pass for a row.
                yield self._last_rows(text, line)
                return
            yield self._rows(text, line)
            line += text.count("\n")
            text = self._rest.read(_BLOCK_CHARACTERS) + self._rest.readline()

    def _last_rows(self, text: str, first_line: int) -> pl.DataFrame:
        start = self._start_of_last_row(text)
        if text[start:].strip():
            self.unended_line = first_line + text.count("\n", 0, start)
        try:
            return self._rows(text, first_line)
        except FileError:
            # A row that spans lines may be a stray quote that has swallowed whole rows.
            if not self._may_grow or "\n" in text[start:]:
                raise
            return self._rows(text[:start] or "\n", first_line)

    def _start_of_last_row(self, text: str) -> int:
        start = text.rfind("\n") + 1
        quotes_before = text.count('"', 0, start) if self.separator else 0
        while quotes_before % 2:
            end, start = start, text.rfind("\n", 0, start - 1) + 1
            quotes_before -= text.count('"', start, end)
        return start

    def _up_to_closing_quote(self) -> str:
        lines, size = [], 0
        while size < _BLOCK_CHARACTERS and (line := self._rest.readline()):
            lines.append(line)
            size += len(line)
            if line.count('"') % 2:
                break
        return "".join(lines)
