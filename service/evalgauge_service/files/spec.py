"""What the user says about the files: where they are, what their columns hold and how values are written."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

TIME_UNITS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
"""How many make a second."""


@dataclass(frozen=True)
class Columns:
    """The file's columns for each of the client's arguments."""

    labels: tuple[str, ...] = ()
    predictions: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    confidences: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    times: tuple[str, ...] = ()
    versions: tuple[str, ...] = ()
    """No argument of a call, since a call is for one version."""

    @property
    def by_argument(self) -> dict[str, tuple[str, ...]]:
        return {argument: names for argument, names in vars(self).items() if names and argument != "versions"}

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.predictions + self.scores + self.confidences

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for names in vars(self).values() for name in names))


@dataclass(frozen=True)
class Notation:
    encoding: str
    decimal: str | None
    time_format: str | None = None
    time_unit: str | None = None


@dataclass(frozen=True)
class Files:
    """What `evaluate` and `compare` read."""

    paths: Sequence[str]
    label_paths: Sequence[str]
    notation: Notation


def name_of(paths: Sequence[str]) -> str:
    first = "standard input" if paths[0] == "-" else os.fsencode(paths[0]).decode(errors="replace")
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1:,} more"
