"""Tells a file's compression and format from its content, and opens it with the right reader."""

import io
import re
import shutil
import tempfile
from contextlib import ExitStack
from typing import IO, Any

from xopen import xopen

from ..errors import FileError
from .delimited import Delimited
from .headers import Wanted
from .json_lines import JsonLines, json_array
from .parquet import Parquet
from .table import Table
from .trec import Trec, trec_columns

_HEAD_CHARACTERS = 1 << 20
# JSON below a comment or a Markdown fence is still taken for JSON, so that the error names the real cause.
_TOP = r"\s*(?:(?:```|//|#).*\n\s*)?"
_ARRAY_AT_TOP = re.compile(_TOP + r"\[\s*[{\]]")
_OBJECT_AT_TOP = re.compile(_TOP + r"""\{\s*["'}]""")
# An object over several lines, an array of arrays, or pandas' default: columns that are objects keyed by row number.
_NOT_RECORDS = re.compile(r'\s*(?:\{ *\n|\[\s*\[|\{"[^"]*":\{"0":[^\n]*\}\}\s*$)')


def open_table(file: IO[bytes], wanted: Wanted, encoding: str, may_grow: bool, opened: ExitStack) -> Table | None:
    """Returns None for a file with nothing in it. `opened` takes what must be closed afterwards."""
    content: Any = xopen(file, "rb", threads=0)
    start = content.peek(4)[:4]
    if start == b"PAR1":
        return Parquet(content if content is file and content.seekable() else _seekable_copy(content, opened), wanted)
    if start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        raise FileError("it is a spreadsheet or a ZIP archive; save or unpack it as CSV")
    text = io.TextIOWrapper(content, encoding)
    opened.callback(text.detach)
    head = text.read(_HEAD_CHARACTERS) + text.readline()
    if not head.strip():
        return None
    if _ARRAY_AT_TOP.match(head):
        return json_array(head + text.read(), wanted)
    if _NOT_RECORDS.match(head):
        raise FileError(
            "it is JSON, but neither an array of records nor one record on each line; "
            "save it as one of those, as pandas does with to_json(orient='records')"
        )
    if columns := trec_columns(head, wanted):
        return Trec(head, text, wanted, may_grow, columns)
    return (JsonLines if _OBJECT_AT_TOP.match(head) else Delimited)(head, text, wanted, may_grow)


def _seekable_copy(content: IO[bytes], opened: ExitStack) -> IO[bytes]:
    """Copies a pipe or a compressed file to a temporary file, since Parquet is read from its end."""
    copy = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(content, copy)
    copy.seek(0)
    return copy
