"""Matches the values of a column to classes, so that 1, "1", "1.0" and true can all mean the class "1"."""

from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache

from .. import limits
from ..errors import InvalidInput, quote

UNKNOWN = -2  # the index of a value that is no class; -1 stands for a missing value
_BOOLEANS = {"false": Decimal(0), "true": Decimal(1)}


def number_in(text: str) -> Decimal | None:
    """Returns the number or boolean that a text spells. Decimal keeps long ids apart, which float would not."""
    if text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() and "_" not in text else None


class ClassIndex:
    """Looks a value up as text, and then as the number that it spells."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._by_text = {name: index for index, name in enumerate(classes)}
        self._by_value: dict[Decimal, int] = {}
        for index, number in enumerate(map(number_in, classes)):
            if number is not None:
                self._by_value[number] = UNKNOWN if number in self._by_value else index

    def find(self, text: str) -> int:
        if text in self._by_text:
            return self._by_text[text]
        number = number_in(text)
        return UNKNOWN if number is None else self._by_value.get(number, UNKNOWN)


@lru_cache(maxsize=256)
def class_index(classes: tuple[str, ...]) -> ClassIndex:
    return ClassIndex(classes)


def check_classes(classes: Sequence[str], limit: int) -> None:
    limits.check_count("classes", len(classes), limit)
    seen: set[str] = set()
    for name in classes:
        if limits.check_name("a class name", name) in seen:
            raise InvalidInput(f"the class {quote(name)} is listed twice")
        seen.add(name)


def collect_classes(columns: Iterable[Sequence[str]]) -> list[str]:
    """Returns the classes that these columns' distinct values name: numbers in order of value, then sorted text.

    Fractions are left out, since they are far more likely to be scores in the wrong column.
    """
    names: dict[str, Decimal | None] = {}
    for texts in columns:
        # Within a column "1" and "01" are two classes; across columns 1 and "1.0" are one.
        known = ClassIndex(list(names))
        for text in texts:
            number = number_in(text)
            if text and known.find(text) == UNKNOWN and (number is None or number == number.to_integral_value()):
                names[text] = number
    return sorted(names, key=lambda name: (names[name] is None, names[name] or 0, name))
