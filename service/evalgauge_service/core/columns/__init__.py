"""From columns as they were sent to checked rows.

A `batch` holds the columns unchecked. A task reads them through a `checker`, which matches values to `classes` and
notes the bad rows. The result is `rows`.
"""
