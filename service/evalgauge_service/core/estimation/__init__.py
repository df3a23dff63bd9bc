"""Quality estimated from a classifier's scores, before labels come.

`isotonic` learns from a labelled reference what the scores mean. `expected` makes the summary that labels would
give on average, and `quality` reads the ordinary metrics from it.
"""
