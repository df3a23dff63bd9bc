"""The evaluation engine. It needs only NumPy, and does no I/O.

A batch passes through the folders in this order. `columns` checks it, a class in `tasks` reduces its rows to a
`summary`, `metrics` and `warnings` read that, and `report` puts their results together. For recorded rows, `drift` and
`estimation` also compare summaries with a reference. `analyses` compares several models, and `numeric` serves all.
"""
