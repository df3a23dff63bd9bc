"""Where a model's converted rows go."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ...store import Cursor
from ..models.model import Model
from ..summaries.change import Change


class Target(NamedTuple):
    cursor: Cursor  # of the one transaction that converts the model
    model: Model
    now: float

    def write(self, work: Callable[[Cursor], None]) -> None:
        work(self.cursor)

    @contextmanager
    def change(self) -> Iterator[Change]:
        change = Change(self.write, self.model, self.now)
        yield change
        change.commit(self.cursor)
