import pytest

from ..programs import require_program
from .browser import VIEWPORT, chromium

# What is wrong with each chart, and with each table that is cut off.
FLAWS = """() => [
    ...[...document.querySelectorAll("figure > svg")].flatMap(svg => {
        const frame = svg.getBoundingClientRect(), title = svg.getAttribute("aria-label");
        const boxes = selector => [...svg.querySelectorAll(selector)].map(each => each.getBoundingClientRect());
        const ticks = boxes("text");
        const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2;
        const faults = {
            "is tiny": frame.width < 200 || frame.height < 100,
            "has no data": !boxes(".series path, .series use").some(box => box.width + box.height > 0),
            "has no ticks": ticks.length < 2,
            "has a tick cut off": ticks.some(box => box.left < frame.left - 1 || box.right > frame.right + 1),
            "has ticks that overlap": ticks.some(a => ticks.some(b => a !== b && meet(a, b))),
        };
        return Object.keys(faults).filter(fault => faults[fault]).map(fault => `${title} ${fault}`);
    }),
    ...[document.documentElement, ...document.querySelectorAll(".eg-scroll")]
        .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => `too wide: ${box.innerText.slice(0, 60)}`),
]"""


# Not for the whole run: while it lives, its event loop is in the way of tests that start their own.
@pytest.fixture(scope="package")
def tab():
    """One page for all tests, since each new one starts a process. With it comes the list of what it did unasked."""
    with chromium(require_program("chromium")) as context:
        page, events = context.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        yield page, events


@pytest.fixture
def show(tab, tmp_path):
    """Opens HTML as a saved file, and checks what must hold for every page."""
    (page, events), file = tab, tmp_path / "page.html"
    page.set_viewport_size(VIEWPORT)
    page.emulate_media(media="screen")

    def show(html):
        file.write_text(html, encoding="utf-8")
        events.clear()
        page.goto(file.as_uri())
        assert events == [file.as_uri()]
        assert page.locator("script, img, iframe, a").count() == 0
        assert page.evaluate(FLAWS) == []
        return page

    return show
