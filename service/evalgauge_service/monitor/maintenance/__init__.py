"""Background work that keeps the store small and queries quick. `scheduler.py` decides when each job runs.

compaction.py  replaces a bucket's chunks by their merge
rollups.py     stores the merge of an hour's, a day's or a month's chunks beside them
"""
