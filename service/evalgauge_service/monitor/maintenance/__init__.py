"""Background work that keeps the store small and queries quick. `scheduler.py` decides when each job runs.

A job is a generator that yields between bounded steps, so that models can take turns. It needs no lock: what it
replaces never changes, and its commit fails if any of that is already gone.

    job.py               what every job is given
    segment_merging.py   gives Record's writes their sequence numbers, and merges small or overlapping segments
    purging.py           drops corrected rows together with their removals
    sealing.py           replaces rows that are final by their chunks, where those are smaller
    chunk_merging.py     merges a bucket's chunks, and moves ageing ones into wider buckets
    size_tiers.py        chooses which of some segments or chunks to merge
    rollups.py           stores roll-ups of the ranges that cost much to read
    retention.py         deletes what has expired
"""
