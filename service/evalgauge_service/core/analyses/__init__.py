"""Questions beyond one report: which model is better, why one is weak, and what would improve it.

`candidates` checks and summarises several models' outputs, and `cross_validation` does so by fold. `comparison` judges
their differences by the tests in `significance`. On that are built `ceiling` (a pipeline's weak stage), `blending` with
`blend_weights`, and `diagnosis` with `fits` (underfit or overfit).
"""
