"""Ceiling analysis: which stage of a pipeline is most worth improving."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from ..errors import quote
from ..numeric.intervals import Estimate
from .candidates import Candidate
from .comparison import Comparison, compare, p_text


class Stage(NamedTuple):
    name: str
    gain: Estimate
    p_value: float


class Ceiling(NamedTuple):
    comparison: Comparison
    stages: list[Stage]
    weak_link: str


def find_ceiling(candidates: Mapping[str, Candidate], metric: str) -> Ceiling:
    """Finds the weak stage. The first candidate is the pipeline as it is, and each next has one more stage perfect."""
    comparison = compare(candidates, metric, list(pairwise(candidates)))
    stages = [Stage(each.b, each.estimate.scaled(-comparison.sign, 0), each.p_value) for each in comparison.deciding]
    real = [stage for stage, each in zip(stages, comparison.deciding, strict=True) if each.better == stage.name]
    weakest = max(real, key=lambda stage: stage.gain.value, default=None)
    if weakest:
        first, *_, last = map(comparison.value, candidates)
        comparison.verdict = (
            f"The weak link is {quote(weakest.name)}: perfecting it would improve {comparison.metric} by "
            f"{weakest.gain.value:.4g} ({p_text(weakest.p_value)}). All stages together take it from {first:.4g} "
            f"to {last:.4g}."
        )
    elif not any(math.isnan(stage.gain.value) for stage in stages):
        comparison.verdict = f"No stage shows a significant gain in {comparison.metric} on these rows."
    return Ceiling(comparison, stages, weakest.name if weakest else "")
