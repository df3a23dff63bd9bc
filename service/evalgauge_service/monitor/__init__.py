"""The monitor keeps the rows of registered models, and reports on them. `Monitor`, in `monitor.py`, is its entry point.

Rows are stored in *segments*, and as *chunks* once their summary is smaller. `buckets.py` and `kinds.py` say how both
are filed. The folders are listed so that each imports only those above it:

    models/       registered models: their settings, versions and references
    segments/     rows, in memory and in the store
    summaries/    summarises stored rows over a range of time, and writes segments and chunks
    join/         pairs predictions with their labels by id, in whichever order they arrive
    ingest/       checks a batch and stores it
    query/        reports on the rows that a selection covers
    windows/      the same for the gauges
    maintenance/  background work: merging, sealing, roll-ups and expiry
    migration/    converts a store of format 1

**A batch without ids** goes to `ingest/batch_writer.py`. It has `ingest/intake.py` check the rows, and stores them
through `ingest/final_rows.py` in one transaction.

**A batch with ids, such as a late label,** is checked in the same way. Then `ingest/join_entries.py` turns it into
entries, which are stored in the model's inbox. The join takes them from there and writes segments:
`join/__init__.py` follows a label through its files. If the model has a default label, every batch takes this path.

**A query** starts with `Monitor.snapshot`, which has the join empty the inbox. `query/queries.py` then has
`query/selection.py` choose the range, `summaries/reader.py` summarise it and `query/reporting.py` make the report.

**The gauges** call `Monitor.windows`, which empties the inbox too. `windows/window_reports.py` then makes a report for
each version and window with the same three files.
"""

from .models.catalog import Limits
from .monitor import Monitor

__all__ = ["Limits", "Monitor"]
