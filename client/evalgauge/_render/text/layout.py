"""Tables and paragraphs of plain text, in which users' text is escaped."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

_PAGE_WIDTH = 100
_NAME_WIDTH = 32
ROWS_SHOWN = 20


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], alignment: str = "<") -> list[str]:
    """Columns past those in `alignment` are aligned right."""
    table = [header, *rows]
    widths = [max(map(display_width, column)) for column in zip(*table, strict=True)]
    sides = alignment.ljust(len(header), ">")
    return ["  ".join(map(_padded, row, widths, sides)).rstrip() for row in table]


def _padded(text: str, width: int, side: str) -> str:
    padding = " " * (width - display_width(text))
    return text + padding if side == "<" else padding + text


def display_width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def rest_note(total: int, where: str) -> list[str]:
    return [f"... and {total - ROWS_SHOWN:,} more in {where}"] if total > ROWS_SHOWN else []


def wrapped(text: str) -> list[str]:
    return textwrap.wrap(escaped(text), _PAGE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def short_name(name: str) -> str:
    text = escaped(name) or '""'
    half = (_NAME_WIDTH - 3) // 2
    return text if len(text) <= _NAME_WIDTH else f"{text[:half]}...{text[-half:]}"


def escaped(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def paragraphs(*sections: Iterable[str]) -> str:
    return "\n\n".join(text for lines in sections if (text := "\n".join(lines)))
