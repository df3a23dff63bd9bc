"""Holds whole files in memory, for `evalgauge evaluate` and `evalgauge compare`.

`loading` reads the rows, and has `pairing` join predictions to labels by id. `evaluation` then makes the call in this
process.
"""
