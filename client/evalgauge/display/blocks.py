"""The blocks that a document is made of.

All text in them is raw: each renderer escapes it. Tables and charts hold functions in place of finished cells and
drawings, so that a renderer computes only what it shows.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

Item = TypeVar("Item")
Medium: TypeAlias = Literal["text", "page"]
Severity: TypeAlias = Literal["info", "warning", "critical"]
FOOTNOTE = "*"


class Name(str):
    """A name that a user chose. Text shortens a long one, to keep its table narrow."""


# The pieces of a tuple are written one after another.
Cell: TypeAlias = str | tuple[str, ...]


class Estimate(NamedTuple):
    """A value and its interval, to be drawn."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Column(NamedTuple, Generic[Item]):
    """A column of a table. `cell` makes an item's cell.

    Words are aligned left, and figures right. A page shows a faint column in grey, and puts an item's `tag`, such as
    "best" or `FOOTNOTE`, after its cell.
    """

    heading: str
    cell: Callable[[Item], Cell]
    is_words: bool = False
    is_faint: bool = False
    tag: Callable[[Item], str] | None = None
    only: Medium | None = None


class Bars(NamedTuple, Generic[Item]):
    """A table's last column on a page, which draws each item's estimate. `guide` is a value to mark with a line.

    The scale is from 0 to 1 if `is_unit`, and otherwise it spans the estimates.
    """

    heading: str
    estimate: Callable[[Item], Estimate]
    guide: float | None = None
    is_unit: bool = False


class Table(NamedTuple, Generic[Item]):
    """A table with a row for each item.

    `source` names the attribute that holds all the items, such as "report.classes". Text cuts a long table short if it
    has one. The other options are for a page, which folds away the rows after the first `unfolded`.
    """

    items: Sequence[Item]
    columns: Sequence[Column[Item]]
    bars: Bars[Item] | None = None
    source: str = ""
    title: str = ""
    note: str = ""
    unfolded: int | None = None
    tagged_first: bool = False

    def columns_for(self, medium: Medium) -> list[Column[Item]]:
        return [column for column in self.columns if column.only in (None, medium)]


def plain_table(header: Sequence[str], rows: Sequence[Sequence[str]], word_columns: int = 1) -> Table[Sequence[str]]:
    """Makes a table of finished cells. The first `word_columns` columns hold words, and the others figures."""
    return Table(rows, [Column(heading, itemgetter(at), at < word_columns) for at, heading in enumerate(header)])


class Matrix(NamedTuple):
    """A confusion matrix, with a row of `weights` for each label. The right answers are on the diagonal."""

    labels: Sequence[str]
    predictions: Sequence[str]
    weights: Sequence[Sequence[float]]
    note: str = ""
    cell_names: Sequence[Sequence[str]] = ()


class Notice(NamedTuple):
    """A warning. `subject` is its code, and perhaps whom or when it concerns."""

    severity: Severity
    subject: str
    text: str


class Verdict(NamedTuple):
    """An analysis's conclusion. A page shows it under `heading`, in the colour of `tone`."""

    text: str
    tone: Severity | Literal["good"]
    heading: str = "Verdict"


class Note(NamedTuple):
    text: str


class Heading(NamedTuple):
    """A line that introduces what follows. Only text shows it, because a page has titles."""

    text: str


class Hint(NamedTuple):
    """A line that names an attribute of the result. Only text that is read in Python shows it."""

    text: str


class Tile(NamedTuple):
    """One figure in large type. Only a page shows it."""

    name: str
    value: str
    detail: str = ""


class Pen(NamedTuple):
    """The style of a line in a chart."""

    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 2


# Okabe and Ito's colours, with dashes that tell them apart in grey too.
PENS = (
    Pen("#0072b2"),
    Pen("#d55e00", (6, 3)),
    Pen("#009e73", (2, 2)),
    Pen("#cc79a7", (8, 2, 2, 2)),
    Pen("#e69f00", (12, 3)),
)
GREY_PEN = Pen("#c3c9d0", width=1)


class Chart(NamedTuple):
    """A chart. Only a page shows it, and only if `draw` puts some data on the `plot.Plot` that it is given.

    `width` is the chart's fraction of the page.
    """

    title: str
    x_title: str
    y_title: str
    draw: Callable[[Any], None]
    note: str = ""
    width: Literal["third", "half", "full"] = "third"
    y_ticks: Literal["number", "whole", "percent"] = "number"


Block: TypeAlias = Table[Any] | Matrix | Notice | Verdict | Note | Heading | Hint | Tile | Chart


class Only(NamedTuple):
    """Blocks that one medium shows and the other leaves out."""

    medium: Medium
    blocks: "Sequence[Block | Only]"


class Section(NamedTuple):
    """Blocks that belong together. A section with nothing to show is left out.

    Only a page shows `title` and `note`. It frames a section that `is_apart`, whose figures were not measured against
    labels.
    """

    title: str
    blocks: Sequence[Block | Only]
    note: str = ""
    is_apart: bool = False

    def blocks_for(self, medium: Medium) -> Iterator[Block]:
        return _blocks_for(medium, self.blocks)


def _blocks_for(medium: Medium, blocks: Sequence[Block | Only]) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Only):
            yield block
        elif block.medium == medium:
            yield from _blocks_for(medium, block.blocks)


class Document(NamedTuple):
    """A result's layout. A page begins with `title` and `scope`, which says what rows the result covers."""

    title: str
    scope: str
    sections: Sequence[Section]
