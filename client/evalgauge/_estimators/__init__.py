"""Runs the caller's models for `tuning` and `testing`, by scikit-learn's conventions but without importing it.

`models` makes and inspects a model, and `rows` picks the rows to give it. `outputs` turns its answers into the columns
of a task, with `scores` to put a classifier's scores in the task's order.
"""
