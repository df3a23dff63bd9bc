"""Finds the columns that the user names in a file's header."""

import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ..errors import FileError

_MOST_LISTED = 40


class NoSuchColumn(FileError):
    pass


class Wanted(NamedTuple):
    """The names of the columns to read."""

    required: Sequence[str]
    optional: Sequence[str] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.required, *self.optional]))

    def making_optional(self, names: Collection[str]) -> "Wanted":
        """The same columns, but a file may lack `names`."""
        return Wanted([name for name in self.required if name not in names], self.names)


def loose_name(name: str) -> str:
    """The name without letter case, surrounding spaces or Unicode variants. It goes into stored fingerprints."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def column_indexes(wanted: Wanted, header: Sequence[str]) -> dict[str, int]:
    """Finds each wanted column. Spaces and letter case count only where they tell two columns apart."""
    alike: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        alike.setdefault(loose_name(name), []).append(index)
    found = {}
    for name in wanted.names:
        matches = alike.get(loose_name(name), [])
        matches = [each for each in matches if header[each].strip() == name.strip()] or matches
        if not matches and name not in wanted.required:
            continue
        if not matches:
            named = [repr(each.strip()[:60]) for each in header if each.strip()]
            rest = f" and {len(named) - _MOST_LISTED:,} more" if len(named) > _MOST_LISTED else ""
            raise NoSuchColumn(f"there is no column {name!r}. The columns are {', '.join(named[:_MOST_LISTED])}{rest}")
        if len(matches) > 1:
            raise FileError(f"columns {matches[0] + 1} and {matches[1] + 1} are both called {name!r}; rename one")
        found[name] = matches[0]
    return found
