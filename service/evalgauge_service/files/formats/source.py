"""Files, folders or standard input as one table, read once from start to end, a block of rows at a time."""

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
from .folders import part_files, partition_values
from .headers import PLACE, Wanted, positions
from .table import NoRows, Table


class _Part(NamedTuple):
    offset: int
    """Added to the file's own line numbers, so that `PLACE` rises through the whole table."""
    name: str
    place: str


class Source:
    """One file is open at a time.

    With `may_grow`, the files may still be being written. It is then no error to have no rows yet, and a last line
    that has no line end and cannot be parsed is left out.
    """

    def __init__(self, paths: Sequence[str], wanted: Wanted, notation: Notation, may_grow: bool = False) -> None:
        self.name = name_of(paths)
        self.unended_lines: list[int] = []
        """The `PLACE` of each file's last row, if no line end follows it. It is listed before its block comes."""
        self._wanted, self._notation, self._may_grow = wanted, notation, may_grow
        self._paths = part_files(paths)
        self._is_one_file = self._paths == [paths[0]]
        self._parts: list[_Part] = []
        self._bytes_done = 0
        self._bytes = sum(map(_size_of, self._paths))
        self._tables = self._opened_tables()
        self.table = self._current = next(self._tables)
        """The first file."""
        self.separator = self.table.separator
        self.names = [*self.table.names, *self._from_folders]
        """The wanted columns that the table has. The first file decides on the optional ones."""
        self._wanted = Wanted(self.names)

    def close(self) -> None:
        self._tables.close()

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The wanted columns and `PLACE`. No block is empty. Join blocks with `stacked`."""
        last_place = 0
        has_rows = False
        while True:
            table = self._current
            offset = last_place
            self._parts.append(_Part(offset, name_of([self._path]), table.place))
            constants = [pl.lit(value, pl.String).alias(name) for name, value in self._from_folders.items()]
            with self._named_failures():
                self._refuse_other_decimal_mark(table)
                for block in table.blocks():
                    if table.unended_line is not None:
                        last_place = offset + table.unended_line
                        self.unended_lines.append(last_place)
                    if block.height:
                        has_rows = True
                        last_place = max(last_place, offset + block[PLACE][-1])
                        block = block.with_columns(pl.col(PLACE) + offset, *constants)
                        yield block[[PLACE, *self.names]]
            if (following := next(self._tables, None)) is None:
                break
            self._current = following
        if not has_rows and not self._may_grow:
            raise FileError(f"{self.name}: it has no rows")

    def locate(self, place: int) -> str:
        """The file and line behind a value of `PLACE`, as in "part-2.csv, line 7"."""
        part = self._parts[bisect.bisect_left(self._parts, place, key=lambda part: part.offset) - 1]
        return f"{part.name}, {part.place} {place - part.offset:,}"

    def share_read(self) -> float | None:
        """None for standard input or a pipe, whose length is unknown."""
        if self._file.closed:
            return 1.0
        size, share = _size_of(self._path), self._current.share_read
        if not size:
            return share
        return (self._bytes_done + (self._file.tell() if share is None else share * size)) / self._bytes

    def _opened_tables(self) -> Generator[Table, None, None]:
        all_empty = True
        for path in self._paths:
            self._path = path
            with ExitStack() as opened:
                self._file = sys.stdin.buffer if self._path == "-" else opened.enter_context(open(self._path, "rb"))
                with self._named_failures():
                    table = self._open(opened)
                if table:
                    all_empty = False
                    yield table
            self._bytes_done += _size_of(path)
        if all_empty:
            yield NoRows(self._wanted.required)

    def _open(self, opened: ExitStack) -> Table | None:
        values = partition_values(self._path)
        in_folders = positions(Wanted((), self._wanted.names), list(values))
        wanted = self._wanted.excusing(in_folders)
        table = open_table(self._file, wanted, self._notation.encoding, self._may_grow, opened)
        if table is None and self._is_one_file:
            raise FileError("it is empty")
        in_file = table.names if table else ()
        self._from_folders = {name: list(values.values())[at] for name, at in in_folders.items() if name not in in_file}
        return table

    def _refuse_other_decimal_mark(self, table: Table) -> None:
        """The table has one decimal mark, and 1.250 among semicolons may well be a thousand."""
        if (table.separator == ";") != (self.separator == ";") and not self._notation.decimal:
            raise FileError(
                f"only one of it and {self._parts[0].name} has semicolons, so their decimal marks may differ; "
                "give --decimal if they are the same"
            )

    @contextmanager
    def _named_failures(self) -> Iterator[None]:
        name = name_of([self._path])
        try:
            yield
        except FileError as failure:
            raise type(failure)(f"{name}: {failure}") from None
        except UnicodeError:
            encoding = self._notation.encoding.removesuffix("-sig").upper()
            raise FileError(f"{name} is not {encoding} text; give --encoding, such as cp1252 or utf-16") from None
        except Exception as error:  # Polars and each decompressor have errors of their own.
            cause = str(error).partition("\n")[0]
            raise FileError(f"{name} is damaged or cut short: {cause!r:.200}") from error


def stacked(blocks: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The blocks as one. A column whose type differs between files becomes text, which rounds no id."""
    frames = list(blocks)
    for name in frames[0].columns:
        types = {frame.schema[name] for frame in frames} - {pl.Null()}
        if len(types) > 1 and not any(each.is_nested() for each in types):
            frames = [frame.cast({name: pl.String}) for frame in frames]
    return pl.concat(frames, how="vertical_relaxed")


def _size_of(path: str) -> int:
    return os.path.getsize(path) if path != "-" and os.path.isfile(path) else 0
