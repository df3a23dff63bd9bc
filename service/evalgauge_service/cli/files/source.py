"""A file or standard input, read once from start to end, a block of rows at a time."""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Protocol

import polars as pl
from xopen import xopen

from ..failures import Failure
from .delimited import Delimited
from .json_lines import JsonLines
from .parquet import Parquet

_HEAD_CHARACTERS = 1 << 20
_OBJECT_AT_TOP = re.compile(r"""\s*(?:(?:```|//|#).*\n\s*)?\{\s*["'}]""")


class Table(Protocol):
    place: str
    """What the column `PLACE` counts: lines or rows."""
    separator: str | None
    first_row: str
    """With every cell, wanted or not. It is known once a block has come."""

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The wanted columns under the names that they were asked for by, and `PLACE`."""


class Source:
    def __init__(self, path: str, wanted: Sequence[str], encoding: str) -> None:
        self.name = "standard input" if path == "-" else path
        self._encoding = encoding
        self._size = os.path.getsize(path) if path != "-" and os.path.isfile(path) else None
        with ExitStack() as opened:
            self._file = sys.stdin.buffer if path == "-" else opened.enter_context(open(path, "rb"))
            with self._named_failures():
                self.table = self._open(wanted, opened)
            self.close = opened.pop_all().close

    def blocks(self) -> Iterator[pl.DataFrame]:
        with self._named_failures():
            is_empty = True
            for block in self.table.blocks():
                if block.height:
                    is_empty = False
                    yield block
            if is_empty:
                raise Failure("it has no rows")

    def share_read(self) -> float | None:
        """None for standard input or a pipe, whose length is unknown."""
        if isinstance(self.table, Parquet):
            return self.table.share_read
        return self._file.tell() / self._size if self._size else None

    def _open(self, wanted: Sequence[str], opened: ExitStack) -> Table:
        content: Any = xopen(self._file, "rb", threads=0)
        start = content.peek(4)[:4]
        if start == b"PAR1":
            return Parquet(
                content if content is self._file and content.seekable() else _spooled(content, opened), wanted
            )
        if start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            raise Failure("it is a spreadsheet or a ZIP archive; save or unpack it as CSV")
        text = io.TextIOWrapper(content, self._encoding)
        opened.callback(text.detach)
        head = text.read(_HEAD_CHARACTERS) + text.readline()
        if not head.strip():
            raise Failure("it is empty")
        if head.lstrip().startswith("[") and head.lstrip("[ \t\n").startswith("{"):
            raise Failure("it is one JSON array; write one object a line, as `jq -c '.[]'` does")
        return JsonLines(head, text, wanted) if _OBJECT_AT_TOP.match(head) else Delimited(head, text, wanted)

    @contextmanager
    def _named_failures(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            raise Failure(f"{self.name}: {failure.message}") from None
        except UnicodeError:
            encoding = self._encoding.removesuffix("-sig").upper()
            raise Failure(f"{self.name} is not {encoding} text; give --encoding, such as cp1252 or utf-16") from None
        except Exception as error:  # Polars and each decompressor have errors of their own.
            cause = str(error).partition("\n")[0]
            raise Failure(f"{self.name} is damaged or cut short: {cause!r:.200}") from error


def _spooled(content: IO[bytes], opened: ExitStack) -> IO[bytes]:
    """Parquet is read from its end."""
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(content, copy)
    copy.seek(0)
    return copy
