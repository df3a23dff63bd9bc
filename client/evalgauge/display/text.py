"""Renders a document as text. Characters that could move a terminal's cursor are spelled out."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from evalgauge.display.blocks import (
    Block,
    Cell,
    Document,
    Heading,
    Hint,
    Matrix,
    Name,
    Note,
    Notice,
    Severity,
    Table,
    Verdict,
    plain_table,
)
from evalgauge.display.numbers import UNDEFINED, amount

ROWS_SHOWN = 20
_LINE_WIDTH = 100
_NAME_WIDTH = 32

Role: TypeAlias = Literal["plain", "heading", "undefined"] | Severity


class Span(NamedTuple):
    """A piece of a line. A terminal chooses its colour by its `role`."""

    text: str
    role: Role = "plain"


Line: TypeAlias = list[Span]


def to_text(document: Document) -> str:
    return "\n".join(map(_unstyled, styled_lines(document)))


def styled_lines(document: Document, data_option: str = "") -> list[Line]:
    """Returns the document's lines, with an empty one between paragraphs.

    A command passes the option that prints all the data. The text then refers to that, and to no Python attribute.
    """
    lines: list[Line] = []
    for section in document.sections:
        previous = None
        for block in section.blocks_for("text"):
            if block_lines := _block_lines(block, data_option):
                stands_apart = isinstance(block, Table | Matrix) and not isinstance(previous, Heading)
                if lines and (previous is None or stands_apart):
                    lines.append([])
                lines += block_lines
                previous = block
    return lines


def _block_lines(block: Block, data_option: str) -> list[Line]:
    match block:
        case Table() if block.source:
            lines = _table_lines(block._replace(items=block.items[:ROWS_SHOWN]))
            return lines + [[Span(line)] for line in rest_note(len(block.items), data_option or block.source)]
        case Table():
            return _table_lines(block)
        case Matrix(labels, predictions, weights):
            rows = [(Name(label), *map(amount, row)) for label, row in zip(labels, weights, strict=True)]
            return _table_lines(plain_table(["label \\ predicted", *map(Name, predictions)], rows))
        case Notice(severity, subject, text):
            label = escaped(f"[{severity}] {subject}")
            first, *others = _wrapped(f"{label}: {text}")
            return [[Span(first[: len(label)], severity), Span(first[len(label) :])], *([Span(it)] for it in others)]
        case Heading() | Verdict():
            return [[Span(line, "heading")] for line in _wrapped(block.text)]
        case Note():
            return [[Span(line)] for line in _wrapped(block.text)]
        case Hint() if not data_option:
            return [[Span(escaped(block.text))]]
    return []


def _table_lines(table: Table[Any]) -> list[Line]:
    columns = table.columns_for("text")
    rows = [[_cell_text(column.heading) for column in columns]]
    rows += [[_cell_text(column.cell(item)) for column in columns] for item in table.items]
    widths = [max(map(display_width, cells)) for cells in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line: Line = []
        position = start = 0  # where the line ends so far, and where the next column starts
        for text, width, column in zip(row, widths, columns, strict=True):
            if text:
                end = start + (display_width(text) if column.is_words else width)
                padding = " " * (end - display_width(text) - position)
                is_undefined = text == UNDEFINED and not column.is_words
                line += Span(padding), Span(text, "undefined" if is_undefined else "plain")
                position = end
            start += width + 2
        lines.append(line)
    return lines


def _cell_text(cell: Cell) -> str:
    if isinstance(cell, tuple):
        return "".join(map(_cell_text, cell))
    text = escaped(cell)
    if isinstance(cell, Name) and len(text) > _NAME_WIDTH:
        half = (_NAME_WIDTH - 3) // 2
        return f"{text[:half]}...{text[-half:]}"
    return '""' if isinstance(cell, Name) and not text else text


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(escaped(text), _LINE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _unstyled(line: Line) -> str:
    return "".join(span.text for span in line)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Returns a table of words, with every column aligned left."""
    return "\n".join(map(_unstyled, _table_lines(plain_table(header, rows, len(header)))))


def rest_note(total: int, source: str) -> list[str]:
    """Returns the line that ends a list of `total` items, if that is more than are shown."""
    return [f"... and {total - ROWS_SHOWN:,} more in {source}"] if total > ROWS_SHOWN else []


def escaped(text: str) -> str:
    """Spells out the characters that cannot be printed, as Python does in a string literal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def display_width(text: str) -> int:
    """Returns the number of a terminal's cells that the text takes."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))
