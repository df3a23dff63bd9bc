"""Three scikit-learn models report to evalgauge, on the real data sets that scikit-learn bundles.

    evalgauge serve &
    python examples/scikit_learn.py [ADDRESS]

With Prometheus scraping the server, `evalgauge_f1{model="breast-cancer", window="1h"}` is then scikit-learn's F1.
"""

import sys

from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import evalgauge as eg


def fitted(estimator, features, labels):
    """The model trained on half of the rows, and the other half's features and labels."""
    train, test, train_labels, test_labels = train_test_split(features, labels, test_size=0.5, random_state=0)
    return make_pipeline(StandardScaler(), estimator).fit(train, train_labels), test, test_labels


def breast_cancer():
    """A screening set: every benign case, and one malignant case in four."""
    data = load_breast_cancer()
    names = data.target_names[data.target]
    kept = (names == "benign") | ((names == "malignant").cumsum() % 4 == 0)
    model, features, labels = fitted(LogisticRegression(), data.data[kept], names[kept])
    malignant = list(model.classes_).index("malignant")
    return {"labels": labels, "scores": model.predict_proba(features)[:, malignant]}


def digits():
    model, features, labels = fitted(LogisticRegression(), *load_digits(return_X_y=True))
    return {"labels": labels, "scores": model.predict_proba(features)}


def diabetes():
    model, features, labels = fitted(Ridge(), *load_diabetes(return_X_y=True))
    return {"labels": labels, "predictions": model.predict(features)}


MODELS = {
    "breast-cancer": (eg.Binary(positive="malignant", negative="benign"), breast_cancer),
    "digits": (eg.Multiclass(classes=range(10)), digits),
    "diabetes": (eg.Regression(), diabetes),
}


def main(address="localhost:50051"):
    with eg.Client(address) as client:
        for name, (task, predict) in MODELS.items():
            client.register(name, task)
            # Under a batch id, running this again counts nothing twice.
            client.record(name, version="client", batch_id="client-test-set", **predict())
            print(f"{name}\n{client.query(name, version='client')}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
