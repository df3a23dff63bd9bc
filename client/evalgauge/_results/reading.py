"""Helpers that read messages: a lazy mapping by name, and fields that may be unset."""

import functools
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeVar

from evalgauge.data.names import number_in, text_of

T = TypeVar("T")
_NAMES_SHOWN = 40


class Named(Mapping[Any, T]):
    """A read-only mapping that calls `make` on a name's source when the name is looked up.

    Its keys are text. As in a batch, 1, 1.0 and True also find the name that has that value. `noun` goes in errors.
    """

    def __init__(self, noun: str, sources: Mapping[str, Any], make: Callable[[Any], T]) -> None:
        self._noun = noun
        self._sources = sources
        self._make = make

    def __getitem__(self, key: object) -> T:
        if type(key) is str and key in self._sources:
            return self._make(self._sources[key])
        try:
            name = text_of(key)
        except TypeError:
            name = None
        if name is not None and name not in self._sources and not isinstance(key, str):
            name = self._by_value.get(number_in(name))
        if name is None or name not in self._sources:
            raise KeyError(f"no {self._noun} {key!r}; there are: {self._listing() or 'none'}")
        return self._make(self._sources[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __repr__(self) -> str:
        return repr(dict(self)) if len(self) <= _NAMES_SHOWN else f"<{self._listing()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Named, (self._noun, dict(self), _itself)

    @functools.cached_property
    def _by_value(self) -> dict[Decimal | None, str]:
        return {value: name for name in reversed(list(self)) if (value := number_in(name)) is not None}

    def _listing(self) -> str:
        names = list(self)
        more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
        return ", ".join(map(repr, names[:_NAMES_SHOWN])) + more


def _itself(value: T) -> T:
    return value


def optional_time(message: Any, field: str) -> datetime | None:
    return getattr(message, field).ToDatetime(UTC) if message.HasField(field) else None


def optional_number(message: Any, name: str) -> float | None:
    return getattr(message, name) if message.HasField(name) else None
