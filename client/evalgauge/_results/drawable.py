"""Results that draw themselves, as a page or in a notebook."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalgauge._results.report import Report


_LIBRARIES = ("matplotlib", "jinja2")


class Drawable:
    """Gives a result `to_html`, and its charts in a notebook."""

    __slots__ = ()

    def to_html(self, title: str | None = None, history: "Sequence[Report] | None" = None) -> str:
        """One self-contained page, which works offline. Save it as UTF-8.

        `history` is what `client.history` returned, to be drawn on the same page.
        """
        if not _can_draw():
            raise ImportError('Drawing needs the "files" extra: in a clone of evalgauge, run pip install ".[files]"')
        from evalgauge._render import html

        return html.page(self, title, history)

    def _repr_html_(self) -> str | None:
        if not _can_draw():
            return None  # The notebook then shows the text.
        from evalgauge._render import html

        return html.fragment(self)


def _can_draw() -> bool:
    return all(map(find_spec, _LIBRARIES))
