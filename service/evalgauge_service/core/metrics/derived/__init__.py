"""What several metrics, curves and warnings derive from a summary and share.

`counts` comes from the confusion matrix. `ranks` comes from the sketches of the scores, and gives the `areas` under the
curves. `area_influence` applies the same formulas to single rows, for paired tests.
"""
