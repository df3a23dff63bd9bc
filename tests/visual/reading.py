"""Reads an open page as a person would."""

import numpy as np

# The centres of an element's marks, and of the tick labels, in the browser's pixels.
PLACES = """(svg, selector) => {
    const centre = each => {
        const box = each.getBoundingClientRect();
        return [box.left + box.width / 2, box.top + box.height / 2];
    };
    const ticks = (anchor, axis) => [...svg.querySelectorAll(`text[text-anchor=${anchor}]`)]
        .map(each => [centre(each)[axis], parseFloat(each.textContent.replaceAll(",", ""))]);
    return [[...svg.querySelectorAll(selector)].map(centre), ticks("middle", 0), ticks("end", 1)];
}"""


def headings(page):
    return page.locator("h2").all_inner_texts()


def charts(page):
    return page.locator("figure h3").all_inner_texts()


def chart(page, title):
    return page.locator("figure").nth(charts(page).index(title))


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True, level=2))


def rows(part):
    """The visible rows of its tables, as lists of the cells that hold text."""
    read = """rows => rows.filter(row => row.checkVisibility())
        .map(row => [...row.cells].map(cell => cell.innerText.replace(/\\s+/g, " ").trim()).filter(Boolean))"""
    return part.locator("tbody tr").evaluate_all(read)


def marks(figure, selector=".point use"):
    """Their x and y, read against the chart's own tick labels."""
    centres, *ticks = figure.locator("> svg").evaluate(PLACES, selector)
    scales = [np.polyfit(*np.transpose(each), 1) for each in ticks]
    return np.array([[np.polyval(scale, at) for scale, at in zip(scales, centre, strict=True)] for centre in centres])
