"""The base class for work that runs in a background thread until it is stopped."""

import threading
from abc import ABC, abstractmethod


class Background(ABC):
    def __init__(self, name: str) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"evalgauge-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    @abstractmethod
    def _run(self) -> None:
        """Does the work. It must return soon after `_stopping` is set."""
