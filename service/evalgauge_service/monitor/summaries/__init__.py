"""Makes summaries of stored rows: to answer a query, and to take the place of rows that are no longer needed.

groupings.py     the ways to summarise rows: by version, by slice value, or only as counts
sizes.py         how large summaries can get, which decides whether one is worth storing
change.py        adds and replaces segments and chunks. Rows become chunks where those are smaller
contents.py      lists and loads what one model has stored, as it stood at one instant
cover.py         chooses the roll-ups that can serve for a range of time
merger.py        merges any number of summaries in bounded memory
reader.py        summarises a range of time from roll-ups, chunks and segments
"""
