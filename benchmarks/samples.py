"""A binary model's rows, drawn afresh on each run."""

import numpy as np

rng = np.random.default_rng()


def scored(rows, share=0.1):
    labels = (rng.random(rows) < share).astype(np.int64)
    labels[:2] = 0, 1
    return {"labels": labels, "scores": 1 / (1 + np.exp(1.5 - 2 * labels - rng.normal(size=rows)))}
