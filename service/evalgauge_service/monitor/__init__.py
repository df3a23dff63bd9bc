"""The monitor keeps the rows of registered models, and reports on them. `Monitor`, in `monitor.py`, is its entry point.

Rows are stored as chunks. A chunk is the summary of some rows of one version in one bucket of time. The folders are
listed so that each imports only those above it:

    chunks/       buckets of time, and how chunks are made and merged
    models/       registered models: their settings, versions and references
    join/         pairs predictions with their labels by id, in whichever order they arrive
    ingest/       checks a batch and stores it
    query/        merges the chunks that a selection covers, and reports on the result
    windows/      the same for the gauges, with a cache that lasts from one refresh to the next
    maintenance/  background work: compaction, roll-ups and expiry

**A batch without ids** goes to `ingest/batch_writer.py`. It has `ingest/intake.py` check the rows and
`chunks/chunk_writer.py` summarise them, and stores the chunks in one transaction.

**A batch with ids, such as a late label,** is checked in the same way. Then `ingest/join_entries.py` turns it into
entries, which are stored in the model's inbox. The join takes them from there and writes the chunks:
`join/__init__.py` follows a label through its files. If the model has a default label, every batch takes this path.

**A query** starts with `Monitor.snapshot`, which has the join empty the inbox. `query/queries.py` then has
`query/selection.py` find the chunks, `query/snapshot.py` merge them and `query/reporting.py` make the report.

**The gauges** call `Monitor.windows`, which empties the inbox too. `windows/window_reports.py` then makes a report for
each version and window with the same three files.
"""

from .models.catalog import Limits
from .monitor import Monitor

__all__ = ["Limits", "Monitor"]
