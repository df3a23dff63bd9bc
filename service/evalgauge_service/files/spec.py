"""What the user says about files: where they are, what their columns hold, and how values are written in them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from evalgauge.columns import COLUMNS

from .errors import FileError

TIME_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
"""How many of each unit make a second."""


class Columns:
    """The headings in a file for each column in the client's table, as in `columns["scores"] == ("p0", "p1")`."""

    def __init__(self, version_column: tuple[str, ...] = (), **headings: tuple[str, ...]) -> None:
        self.given = {name: headings[name] for name in COLUMNS if headings.get(name)}
        self.version_column = version_column
        """The heading, if any, of each row's version. It is not in the table, since a call is for one version."""

    def __getitem__(self, name: str) -> tuple[str, ...]:
        return self.given.get(name, ())

    @property
    def headings(self) -> list[str]:
        """Every heading that must be read, once each."""
        return list(dict.fromkeys(heading for each in (*self.given.values(), self.version_column) for heading in each))

    def with_role(self, *roles: str) -> tuple[str, ...]:
        """The headings of the columns that have one of these roles in the table."""
        return tuple(heading for name, each in self.given.items() if COLUMNS[name].role in roles for heading in each)

    def replace(self, **headings: tuple[str, ...]) -> "Columns":
        return Columns(self.version_column, **self.given | headings)

    def require_any(self) -> None:
        if not self.headings:
            raise FileError("name the file's columns, with --label and --score or --prediction")


@dataclass(frozen=True)
class Notation:
    """How text, numbers and times are written. The fields' names and order go into a stored fingerprint."""

    encoding: str
    decimal: str | None
    time_format: str | None = None
    time_unit: str | None = None


@dataclass(frozen=True)
class Files:
    """The files that a command reads as one table. A path may be a folder, or "-" for standard input."""

    paths: Sequence[str]
    notation: Notation
    label_paths: Sequence[str] = ()
    """The files that hold the labels, if the others do not."""


def name_of(paths: Sequence[str]) -> str:
    """What messages call these files."""
    first = "standard input" if paths[0] == "-" else os.fsencode(paths[0]).decode(errors="replace")
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"
