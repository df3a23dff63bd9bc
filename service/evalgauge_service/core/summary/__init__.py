"""Summaries: rows reduced to accumulators, from which every metric can be read.

An accumulator (`sums`, `moments`, `sketch`, `confusion`) never changes, and merges with others of its type. A `summary`
holds accumulators under typed `keys`. `stacks` turns many summaries into one set of arrays, and `codec` into bytes.
"""
