"""Turns the cells that `formats` reads into the columns that the client takes.

`decoder` chooses how to read each column, from the table of columns and the task. It calls on `cells` for classes,
keys and numbers, on `lists` for cells that hold several values, and on `times`.
"""
