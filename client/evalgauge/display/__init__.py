"""Shows documents as text or as HTML. Nothing here knows what a report or any other result is.

A result lays itself out once: `result.to_document()` returns a `Document` made of the classes in `blocks`, with its
figures written by `numbers`. `text` renders a document as plain or styled text. `html` renders it as a page, through
`templates`, and has `plot` draw the charts.

Only `html` and `plot` need Jinja and Matplotlib, so they are not imported here.
"""

from evalgauge.display.blocks import Document, Table
from evalgauge.display.numbers import counted, number
from evalgauge.display.text import escaped, styled_lines, to_text

__all__ = ["Document", "Table", "counted", "escaped", "number", "styled_lines", "to_text"]
