"""Reads files, folders or standard input as one table: once, from start to end, and a block of rows at a time."""

import bisect
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import polars as pl

from ..errors import FileError
from ..spec import Notation, name_of
from .detection import open_table
from .folders import data_files, partition_values
from .headers import Wanted, column_indexes
from .table import LINE, NoRows, Table


class _File(NamedTuple):
    offset: int
    """It is added to the file's line numbers, so that `LINE` rises through the whole table."""
    name: str
    line_noun: str


class Source:
    """The table that some files make together. One of them is open at a time.

    With `may_grow`, the files may still be being written. It is then no error to have no rows yet, and a last line
    that has no line end and cannot be parsed is left out.
    """

    def __init__(self, paths: Sequence[str], wanted: Wanted, notation: Notation, may_grow: bool = False) -> None:
        self.name = name_of(paths)
        self.unended_lines: list[int] = []
        """The `LINE` of each file's last row, if no line end follows it. It is listed before its block comes."""
        self._wanted, self._notation, self._may_grow = wanted, notation, may_grow
        self._paths = data_files(paths)
        self._is_one_file = self._paths == [paths[0]]
        self._files: list[_File] = []
        self._bytes_done = 0
        self._bytes = sum(map(_size_of, self._paths))
        self._tables = self._opened_tables()
        self.first_table = self._current = next(self._tables)
        self.separator = self.first_table.separator
        self.names = [*self.first_table.names, *self._from_folders]
        """The wanted columns that the table has. The first file decides on the optional ones."""
        self._wanted = Wanted(self.names)

    def close(self) -> None:
        self._tables.close()

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Yields `LINE` and the wanted columns. No block is empty. Join blocks with `stacked`."""
        last_line = 0
        has_rows = False
        while True:
            table = self._current
            offset = last_line
            self._files.append(_File(offset, name_of([self._path]), table.line_noun))
            constants = [pl.lit(value, pl.String).alias(name) for name, value in self._from_folders.items()]
            with self._errors_naming_the_file():
                self._refuse_other_decimal_mark(table)
                for block in table.blocks():
                    if table.unended_line is not None:
                        last_line = offset + table.unended_line
                        self.unended_lines.append(last_line)
                    if block.height:
                        has_rows = True
                        last_line = max(last_line, offset + block[LINE][-1])
                        block = block.with_columns(pl.col(LINE) + offset, *constants)
                        yield block[[LINE, *self.names]]
            if (following := next(self._tables, None)) is None:
                break
            self._current = following
        if not has_rows and not self._may_grow:
            raise FileError(f"{self.name}: it has no rows")

    def locate(self, line: int) -> str:
        """The file and line behind a value of `LINE`, as in "part-2.csv, line 7"."""
        file = self._files[bisect.bisect_left(self._files, line, key=lambda file: file.offset) - 1]
        return f"{file.name}, {file.line_noun} {line - file.offset:,}"

    def share_read(self) -> float | None:
        """The share of the input that has been read. It is None for a pipe, whose length is unknown."""
        if self._stream.closed:
            return 1.0
        size, share = _size_of(self._path), self._current.share_read
        if not size:
            return share
        return (self._bytes_done + (self._stream.tell() if share is None else share * size)) / self._bytes

    def _opened_tables(self) -> Generator[Table, None, None]:
        all_empty = True
        for path in self._paths:
            self._path = path
            with ExitStack() as opened:
                self._stream = sys.stdin.buffer if self._path == "-" else opened.enter_context(open(self._path, "rb"))
                with self._errors_naming_the_file():
                    table = self._open(opened)
                if table:
                    all_empty = False
                    yield table
            self._bytes_done += _size_of(path)
        if all_empty:
            yield NoRows(self._wanted.required)

    def _open(self, opened: ExitStack) -> Table | None:
        values = partition_values(self._path)
        in_folders = column_indexes(Wanted((), self._wanted.names), list(values))
        wanted = self._wanted.making_optional(in_folders)
        table = open_table(self._stream, wanted, self._notation.encoding, self._may_grow, opened)
        if table is None and self._is_one_file:
            raise FileError("it is empty")
        in_file = table.names if table else ()
        self._from_folders = {name: list(values.values())[at] for name, at in in_folders.items() if name not in in_file}
        return table

    def _refuse_other_decimal_mark(self, table: Table) -> None:
        """Refuses a mix of files with and without semicolons, unless --decimal is given.

        All files share one decimal mark, and 1.250 among semicolons may well be a thousand.
        """
        if (table.separator == ";") != (self.separator == ";") and not self._notation.decimal:
            raise FileError(
                f"only one of it and {self._files[0].name} has semicolons, so their decimal marks may differ; "
                "give --decimal if they are the same"
            )

    @contextmanager
    def _errors_naming_the_file(self) -> Iterator[None]:
        name = name_of([self._path])
        try:
            yield
        except FileError as error:
            raise type(error)(f"{name}: {error}") from None
        except UnicodeError:
            encoding = self._notation.encoding.removesuffix("-sig").upper()
            raise FileError(f"{name} is not {encoding} text; give --encoding, such as cp1252 or utf-16") from None
        except Exception as error:  # Polars and each decompressor have errors of their own.
            cause = str(error).partition("\n")[0]
            raise FileError(f"{name} is damaged or cut short: {cause!r:.200}") from error


def stacked(blocks: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Joins blocks into one. A column whose type differs between files becomes text, which rounds no id."""
    frames = list(blocks)
    for name in frames[0].columns:
        types = {frame.schema[name] for frame in frames} - {pl.Null()}
        if len(types) > 1 and not any(each.is_nested() for each in types):
            frames = [frame.cast({name: pl.String}) for frame in frames]
    return pl.concat(frames, how="vertical_relaxed")


def _size_of(path: str) -> int:
    return os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
