"""Converts the rows of store format 1, which nothing else can read. `convert.py` takes each model through these:

    held_ids.py     the index by id. The rows of the ids that it holds are made again from it
    final_rows.py   summaries and rows that can no longer be corrected
    imports.py      the files that `evalgauge record` had sent

Each spells out its own SQL on the old tables, and writes through `target.py`.
"""

from .convert import convert_format_1

__all__ = ["convert_format_1"]
