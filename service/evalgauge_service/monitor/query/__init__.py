"""Answers Query, History and CompareVersions. `queries.py` has a function for each, which uses the other files in turn:

snapshot.py   one model at one instant, whose rows can be summarised over any span
selection.py  turns the caller's version, times and slice into spans, and has those summarised
extent.py     finds the first and the last of the selected rows
reporting.py  makes the report from the summaries, with drift and the progress of labels
"""
