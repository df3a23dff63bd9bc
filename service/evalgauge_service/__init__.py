"""The evalgauge service and its command line.

A call enters through `server`, or through `api.local` in the caller's process, and `api` runs its handler. `core`
computes the reports. `monitor` keeps registered models' rows in `store`, and `exporter` shows their metrics to
Prometheus. `cli` has the commands, which read users' files through `files`.
"""
