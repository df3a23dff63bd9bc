"""Benchmarks. Each module has a `main()` that prints Markdown; `python -m benchmarks` runs them."""
