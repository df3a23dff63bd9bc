"""One summary being read: what has been worked out from it is kept for the next metric."""

from collections.abc import Callable
from functools import cached_property, lru_cache, wraps
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..arrays import Real, in_parallel
from ..estimates import Undefined
from ..running import Running
from ..summary import Summary, counter
from .counts import Counts
from .ranks import Ranks

if TYPE_CHECKING:
    from ..tasks import Task

_Result = TypeVar("_Result")

DEFAULT_CONFIDENCE = 0.95


class Reading:
    def __init__(
        self, task: "Task", summary: Summary, confidence: float = DEFAULT_CONFIDENCE, running: Running | None = None
    ) -> None:
        self.running = running
        self.task, self.summary, self.confidence = task, summary, confidence
        self.z = two_sided_z(confidence)
        self.rows = int(counter(summary, "rows"))
        self.weight = counter(summary, "weight")
        self.remembered: dict[Any, Any] = {}

    @property
    def effective_rows(self) -> Real:
        return np.float64(self.weight) ** 2 / counter(self.summary, "squared_weight")

    def part(self, name: str, otherwise: str = "") -> Any:
        if name not in self.summary:
            raise Undefined(otherwise)
        return self.summary[name]

    @cached_property
    def classes(self) -> list[str]:
        """The task's, and then any others that the rows hold."""
        found = self.summary["confusion"].classes if "confusion" in self.summary else self.summary.get("outcomes", ())
        return list(dict.fromkeys([*self.task.class_names, *found]))

    @cached_property
    def counts(self) -> Counts:
        if "outcomes" in self.summary:
            return Counts.of_outcomes(self.summary, self.classes)
        return Counts.of_confusion(self.summary["confusion"].over(self.classes))

    @cached_property
    def ranks(self) -> dict[str, Ranks]:
        """For each class that has scores on rows of its own."""
        scored = {name: sides for name, sides in self.summary.get("scores", {}).items() if sides["positive"].weight}
        points = sum(len(sides["positive"].values) for sides in scored.values())
        worth_threads = 2 * points if points > 5_000 * len(scored) else 0
        ranks = in_parallel(lambda sides: Ranks(**sides), list(scored.values()), worth_threads)
        return dict(zip(scored, ranks, strict=True))


def remembered(compute: Callable[..., _Result]) -> Callable[..., _Result]:
    """Makes a function of a Reading, and of hashable arguments, run once per reading."""

    @wraps(compute)
    def recall(reading: Reading, *arguments: Any) -> _Result:
        key = (compute, *arguments)
        if key not in reading.remembered:
            reading.remembered[key] = compute(reading, *arguments)
        result: _Result = reading.remembered[key]
        return result

    return recall


@lru_cache(maxsize=16)
def two_sided_z(confidence: float) -> float:
    return NormalDist().inv_cdf((1 + confidence) / 2)
