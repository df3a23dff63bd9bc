"""Summaries: rows reduced to mergeable accumulators, from which every metric can be read.

An accumulator (sums, `moments`, a `sketch`, a `confusion` matrix) never changes, and merges with others of its type. A
`summary` holds accumulators under typed `keys`. `stacks` holds many summaries in one set of arrays, so that a merge or
a formula runs once for them all, and a `breakdown` is a stack with a code for each. `compression` bounds their size,
`subtraction` takes rows out again, and `codec` turns them into bytes for the store.
"""
