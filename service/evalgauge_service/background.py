"""The base class for work that runs in background threads until it is stopped."""

import threading
from abc import ABC, abstractmethod
from contextlib import suppress

from .core.cancellation import Abandoned, while_wanted
from .core.priority import long_work


class Background(ABC):
    def __init__(self, name: str, threads: int = 1) -> None:
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run_until_stopped, name=f"evalgauge-{name}", daemon=True)
            for _ in range(threads)
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join()

    def _run_until_stopped(self) -> None:
        with suppress(Abandoned), while_wanted(lambda: not self._stopping.is_set()), long_work():
            self._run()

    @abstractmethod
    def _run(self) -> None:
        """Does the work, in each thread.

        Once `_stopping` is set it must return soon, or let out the `Abandoned` that `cancellation.check` then raises.
        """
