import numpy as np

import evalgauge as eg

SCRIPT = "<script>alert(1)</script>"


def binary_columns(rows=3000, seed=0):
    """The model is weak in Brazil."""
    random = np.random.default_rng(seed)
    country, labels = random.choice(["DE", "FR", "BR"], rows, p=[0.5, 0.3, 0.2]), random.random(rows) < 0.15
    logits = random.normal(np.where(labels, np.where(country == "BR", -1.5, 1), -2), 1.2)
    return {"labels": labels, "scores": 1 / (1 + np.exp(-logits)), "slices": {"country": country}}


def multiclass(client, classes, rows=2000, **options):
    """The last class is often taken for the first."""
    random = np.random.default_rng(0)
    labels = np.arange(rows) % len(classes)
    scores = random.normal(size=(rows, len(classes)))
    scores[np.arange(rows), labels] += 5
    scores[labels == len(classes) - 1, 0] += 6
    task = eg.Multiclass(classes=classes, score_type="logit")
    return client.evaluate(task, labels=np.array(classes)[labels], scores=scores, curves=True, **options)
