"""Reads users' files for the command line. Its messages name the command line's options, but it does not print.

A file passes through these folders in order:

1. `formats` reads files of any format as blocks of cells.
2. `decoding` turns the cells into the columns that the client takes.
3. `dataset` holds all the rows in memory and joins their labels, for `evaluate` and `compare`. Or `imports` sends
   them to a server so that none counts twice, for `record`.

`spec` has what the user says about the files, and `errors` has what is said back. Those two load quickly; the
folders need Polars, from the "files" extra.
"""
