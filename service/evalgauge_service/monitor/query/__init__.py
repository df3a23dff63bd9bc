"""Answers Query, History and CompareVersions. `queries.py` has a function for each, which uses the other files in turn:

selection.py  finds the chunks that the caller's version, times and slice cover
snapshot.py   lists and merges chunks, as they stood at one instant
reporting.py  makes the report from the merged summaries, with drift and the progress of labels
"""
