"""Converts between protobuf messages and the values of the core and the monitor.

On the way in, `codec` parses the bytes, `batches` decodes the rows, `pieces` puts a stream's rows together, and
`requests` reads the task and the options. On the way out, `reports` and `comparisons` write the results, and
`report_tables` writes many slices or classes as arrays. `models` and `imports` go both ways.
"""
