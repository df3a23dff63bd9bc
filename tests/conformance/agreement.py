"""Assertions that two results agree."""

import math

# A report on recorded rows has these, and one from `evaluate` does not.
_RECORDED_ONLY = {"start", "end", "labelling", "drift", "estimated"}


def values_of(report):
    return {name: metric.value for name, metric in report.metrics.items()}


def assert_same(found, expected, left_out=()):
    """Compares every number and text of two results, or of their `to_dict()`."""
    found, expected = _leaves(found, left_out), _leaves(expected, left_out)
    differing = {
        path: (found.get(path, "absent"), expected.get(path, "absent"))
        for path in found | expected
        if not _agree(found.get(path, "absent"), expected.get(path, "absent"))
    }
    assert not differing, f"found and expected: {differing}"


def assert_same_quality(found, expected):
    """Compares two reports in all but what depends on how and when their rows were recorded."""
    assert_same(found, expected, left_out=_RECORDED_ONLY)


def _agree(found, expected):
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=1e-12)
    return found == expected


def _leaves(data, left_out, path=""):
    """Flattens nested data to a value for each path, so that a failure names the paths that differ."""
    data = data.to_dict() if hasattr(data, "to_dict") else data
    if not isinstance(data, dict | list):
        return {path: data}
    leaves = {}
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        if key not in left_out:
            leaves |= _leaves(value, left_out, f"{path}/{key}")
    return leaves
