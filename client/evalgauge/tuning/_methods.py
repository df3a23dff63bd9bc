"""Rules of thumb for which methods to try first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from evalgauge.display.text import text_table
from evalgauge.errors import InvalidInput

_MANY_ROWS = 50_000
_ROWS_PER_FEATURE = 10


@dataclass(frozen=True)
class Method:
    name: str
    reason: str


@dataclass(frozen=True, repr=False)
class Methods:
    """Methods to try, most promising first."""

    methods: list[Method]

    def to_dict(self) -> dict[str, Any]:
        return {"methods": [dict(vars(method)) for method in self]}

    def __iter__(self) -> Iterator[Method]:
        return iter(self.methods)

    def __repr__(self) -> str:
        return text_table(("method", "why"), [(method.name, method.reason) for method in self])


_WITHOUT_LABELS = {
    "clustering": "Finds groups of like rows: k-means, or HDBSCAN for odd shapes.",
    "dimension reduction": "Sums up many features in a few: PCA, or UMAP for a picture.",
    "anomaly detection": "Flags rows unlike the rest: an isolation forest.",
}
_BY_DATA = {
    "numbers": {
        "tree ensembles": "Boosting and forests find interactions, and need no scaling.",
        "decision tree": "Can be read and explained, at some cost in accuracy.",
    },
    "text": {
        "linear model": "Word counts are many and sparse, which suits a regularised line.",
        "support vector machine": "A wide margin resists overfitting among many words.",
    },
    "images": {"neural network": "Learns features from pixels; with few rows, start from a trained one."},
    "mixed": {
        "stacked models": "Give each kind of data its own model, and feed their outputs to another.",
        "tree ensembles": "Combine those outputs with the numeric columns well.",
    },
}


def suggest_methods(
    *,
    labelled: bool,
    data: Literal["numbers", "text", "images", "mixed"] = "numbers",
    rows: int | None = None,
    features: int | None = None,
) -> Methods:
    """Suggests methods from whether there are labels, the kind of data and its shape. Compare them to be sure."""
    if data not in _BY_DATA:
        raise InvalidInput(f"data: expected one of {', '.join(_BY_DATA)}, got {data!r:.60}")
    if any(count is not None and not count >= 1 for count in (rows, features)):
        raise InvalidInput("rows and features must be 1 or more.")
    is_wide = rows is not None and features is not None and rows < _ROWS_PER_FEATURE * features
    reasons = dict(_BY_DATA[data] if labelled else _WITHOUT_LABELS)
    if labelled and is_wide and data != "images":
        wide = {"support vector machine": "With many features for so few rows, a linear kernel overfits least."}
        reasons = wide | reasons if data == "numbers" else reasons | wide
    elif labelled and (rows or 0) >= _MANY_ROWS and not is_wide:
        reasons.setdefault("neural network", "Many rows and few features give it enough to learn from.")
    return Methods([Method(name, reason) for name, reason in reasons.items()])
