"""Summaries: rows reduced to mergeable accumulators, from which every metric can be read.

An accumulator (sums, `moments`, a `sketch`, a `confusion` matrix) never changes, and merges with others of its type. A
`summary` holds accumulators under typed `keys`. `stacks` turns many summaries into one set of arrays, so that a formula
runs once for them all, and `codec` turns a summary into bytes for the store.
"""
