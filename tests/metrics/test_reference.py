"""The generated tables in the docs."""

from scripts.generate_reference import BLOCK, DOCS, TABLES, regenerated

PAGES = {path.name: path.read_text(encoding="utf-8") for path in DOCS.glob("*.md")}


def test_the_tables_are_current():
    stale = [name for name, page in PAGES.items() if regenerated(page) != page]
    assert not stale, "run: python -m scripts.generate_reference"


def test_every_table_is_on_a_page():
    assert {block[2] for page in PAGES.values() for block in BLOCK.finditer(page)} == set(TABLES)
