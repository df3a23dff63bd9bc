import pytest

from ..programs import require_program
from .browser import chromium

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
def browser():
    with chromium(require_program("chromium")) as context:
        yield context


@pytest.fixture
def show(browser, tmp_path):
    """Opens HTML as a saved file, and checks what must hold for every page."""
    page, events, file = browser.new_page(), [], tmp_path / "page.html"
    page.on("request", lambda request: request.url == file.as_uri() or events.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))

    def show(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        assert events == []
        assert page.locator("script, img, iframe, a").count() == 0
        assert page.evaluate(FLAWS) == []
        return page

    yield show
    page.close()
