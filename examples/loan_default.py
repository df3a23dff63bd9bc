"""A loan-default model, from the split to a monitored deployment. The loans are generated, not real.

Run it with `python examples/loan_default.py`; it needs scikit-learn and pandas. It starts a server of its own.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import evalgauge as eg
from evalgauge import testing, tuning

TASK = eg.Binary(positive="default", negative="repaid")
# A default loses as much as eight good loans earn.
COSTS = eg.Costs(false_positive=1, false_negative=8)


def generate_loans(count, seed):
    random = np.random.default_rng(seed)
    loans = pd.DataFrame(
        {
            "income": random.lognormal(10.8, 0.5, count),
            "amount": random.lognormal(9.5, 0.6, count),
            "late_payments": random.poisson(0.6, count),
            "years_employed": random.exponential(6, count),
        }
    )
    burden = np.log(loans.amount / loans.income)
    risk = -1.8 + 1.6 * burden + 0.8 * loans.late_payments - 0.08 * loans.years_employed
    return loans, np.where(random.random(count) < 1 / (1 + np.exp(-risk)), "default", "repaid")


def risk_of(model, loans):
    return model.predict_proba(loans)[:, list(model.classes_).index("default")]


def show(title, result):
    print(f"\n== {title} ==\n{result}")


def main(client):
    loans, outcomes = generate_loans(12_000, seed=0)
    parts = tuning.split(loans, stratify=outcomes)
    training, validation, test = ((loans.iloc[rows], outcomes[rows]) for rows in parts)
    show("Methods", tuning.suggest_methods(labelled=True, rows=len(parts.train), features=loans.shape[1]))

    # Defaults are rare, so each model trains on balanced rows. The other sets keep the true mix.
    search = tuning.grid_search(
        HistGradientBoostingClassifier(max_iter=60, early_stopping=False),
        {"max_depth": [1, 2, 3, 8], "learning_rate": [0.1, 0.3]},
        *training,
        task=TASK,
        metric="average_precision",
        validation=validation,
        resample="both",
        refit="simplest",
        client=client,
    )
    show("Search", search)
    model = search.model

    seen, unseen = ({"labels": y, "scores": risk_of(model, X)} for X, y in (training, validation))
    diagnosis = client.diagnose(TASK, training=seen, validation=unseen, features=loans.shape[1])
    show("Diagnosis", diagnosis)

    # Resampling inflates the probabilities, so the threshold comes from the validation rows and the costs.
    threshold = client.evaluate(TASK, **unseen, choose_threshold=COSTS).threshold.threshold
    deployed = eg.Binary(positive="default", negative="repaid", threshold=threshold)
    show("Test set, scored once", testing.assert_quality(model, *test, task=deployed, at_least={"roc_auc": 0.8}))

    client.register("loans", deployed, mute=["CLASS_IMBALANCE", "MISCALIBRATED"], objectives=["roc_auc >= 0.8"])
    client.set_reference("loans", **unseen)
    new_loans, later_outcomes = generate_loans(3_000, seed=1)
    client.record("loans", version="v1", ids=new_loans.index, scores=risk_of(model, new_loans))
    # Months later, the outcomes come in.
    client.record("loans", ids=new_loans.index, labels=later_outcomes)
    live = client.query("loans")
    show("In production", live)
    return search, diagnosis, live


if __name__ == "__main__":
    with testing.throwaway_server() as server, eg.Client(server.address) as client:
        main(client)
