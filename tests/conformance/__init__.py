"""What every task must do, checked through the public client and the `evalgauge` command.

A test that takes the `sample` fixture runs once for each task in the service's registry, and one that takes `server`,
`remote` or `simulation` runs on both stores too. Each test asserts that two ways to an answer agree, so a new task
needs no expected values here. Its formulas are checked against their oracles in tests/metrics.

`samples.py` makes a task's rows from what its classes declare. To check one task: `pytest tests/conformance -k KIND`.
"""
