"""Encodes the caller's data as NumPy columns. Values are only encoded here; the service checks them.

`batch.make_batch` takes a call's column arguments. It hands each to `_libraries`, which knows pandas, Polars, Arrow
and PyTorch, and that hands plain arrays and lists to `_arrays` and text to `_text`. `wire` prepares the result for a
message. `names` and `times` read single values, and `_arguments` reads the arguments that are not columns.

The service shares the modules without an underscore, so that it reads a file's values as the client reads a caller's.
"""
