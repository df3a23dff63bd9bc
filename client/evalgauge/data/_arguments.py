"""Reads the arguments that are not columns, and reports a bad one under its name."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from evalgauge.data._libraries import is_instance
from evalgauge.data.names import name_of
from evalgauge.errors import InvalidInput

Names: TypeAlias = str | Iterable[str]


class argument:
    """A context that reports a value that cannot be encoded as `InvalidInput`, under the argument's name.

    Every call enters several, and a class costs far less to enter than a generator does.
    """

    def __init__(self, name: str, *, is_column: bool = False) -> None:
        self._name, self._is_column = name, is_column

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, (TypeError, ValueError, OverflowError)) and not isinstance(error, InvalidInput):
            if self._is_column:
                raise InvalidInput(f"{self._name}: {error}", self._name, cause=str(error)) from None
            raise InvalidInput(f"{self._name}: {error}") from None


def one_or_many(value: Any) -> list[Any]:
    """Returns a list, whether it is given one value or several."""
    if hasattr(value, "tolist"):
        # As a Python float, a float32 of 0.1 would be named 0.10000000149011612.
        value = np.ravel(value) if str(getattr(value, "dtype", "")) == "float32" else value.tolist()
    if value is None:
        return []
    return [value] if isinstance(value, str | bytes) or not isinstance(value, Iterable) else list(value)


def one_of(choices: Sequence[str], value: Any) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices[:-1])
        raise ValueError(f'expected {listed} or "{choices[-1]}", got {value!r:.60}')
    return str(value)


def required_name(title: str, value: object) -> str:
    with argument(title):
        return name_of(value)


def optional_name(title: str, value: object) -> str:
    return "" if value is None else required_name(title, value)


def name_list(title: str, values: Names | None) -> list[str]:
    return [required_name(title, value) for value in one_or_many(values)]


def setting_value(name: str, value: Any, value_type: type, is_list: bool, choices: Sequence[str]) -> Any:
    """Returns a task's setting in one form, so that equal tasks compare equal. See `tasks.Setting`."""
    with argument(name):
        if choices:
            return one_of(choices, value)
        if not is_list:
            return _CONVERTERS[value_type](value)
        return tuple(map(_CONVERTERS[value_type], _class_list(value) if value_type is str else one_or_many(value)))


def _class_list(classes: Any) -> list[Any]:
    if isinstance(classes, str | bytes | Set | Mapping) or not isinstance(classes, Iterable):
        raise TypeError(f"expected a list of the classes in order, got {type(classes).__name__}")
    is_arrow = is_instance(classes, "pyarrow", "Array", "ChunkedArray")
    listed: list[Any] = classes.to_pylist() if is_arrow else one_or_many(classes)  # type: ignore[attr-defined]
    if not listed:
        raise ValueError("the list is empty")
    return listed


def _uint32(value: Any) -> int:
    if not 0 <= operator.index(value) < 2**32:
        raise ValueError(f"expected whole numbers from 1 to {2**32 - 1:,}, got {value}")
    return operator.index(value)


def _flag(value: Any) -> bool:
    if value not in (True, False):
        raise TypeError(f"expected True or False, got {value!r}")
    return bool(value)


_CONVERTERS: dict[type, Callable[[Any], Any]] = {str: name_of, float: float, int: _uint32, bool: _flag}
