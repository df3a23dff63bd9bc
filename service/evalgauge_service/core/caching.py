"""A cached property that takes no lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Result = TypeVar("_Result")


class cached_property(Generic[_Result]):
    """Before Python 3.12, functools' version has one lock for all instances, at which parallel calls would queue."""

    def __init__(self, compute: Callable[[Any], _Result]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type) -> _Result:
        result = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return result
