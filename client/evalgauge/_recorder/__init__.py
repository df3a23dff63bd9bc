"""Records rows from a request path without making it wait.

`recorder` copies each row into a tuple (see `entries`) and puts it in `buffer`. The thread in `sender` takes the
entries out, has `entries` turn them into batches, and sends those. Lost rows are reported through `log`.
"""
