"""Bounds the calls that work at once, and gives each model a share of them. Other calls wait their turn."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from ..core import priority
from ..core.cpu_meter import CpuMeter
from ..core.fair_semaphore import FairSemaphore

LARGEST_LIGHT_BATCH = 256 * 2**10

# Every thread that computes makes each other call wait longer for the GIL, so heavy calls are few. Light ones mostly
# wait for a commit, which they share.
_HEAVY_PER_MODEL, _HEAVY_IN_ALL = 2, 6
_LIGHT_PER_MODEL, _LIGHT_IN_ALL = 8, 32
_LIGHT_CPU_SECONDS = 0.02
_FLOOD_WAITERS = 16


class WorkSlots:
    """Light and heavy calls queue apart, so that a model's small batches never wait for its queries."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._in_all = {True: FairSemaphore(_HEAVY_IN_ALL), False: FairSemaphore(_LIGHT_IN_ALL)}
        self._of_model: WeakValueDictionary[tuple[str, bool], FairSemaphore] = WeakValueDictionary()
        self._cpu = CpuMeter()

    @contextmanager
    def taken(self, model: str, is_heavy: bool) -> Iterator[None]:
        """A wait raises `Abandoned` once the caller has gone."""
        with self._guard:
            if (of_model := self._of_model.get((model, is_heavy))) is None:
                of_model = FairSemaphore(_HEAVY_PER_MODEL if is_heavy else _LIGHT_PER_MODEL)
                self._of_model[model, is_heavy] = of_model
        # Only a model's share of calls joins the common queue, so models take turns in it.
        with of_model, self._in_all[is_heavy], priority.long_work() if is_heavy else priority.quick_call():
            started = time.thread_time()
            try:
                yield
            finally:
                # While a model's small requests are costly or come in a flood, fewer of them work at once.
                was_light = not is_heavy and time.thread_time() - started < _LIGHT_CPU_SECONDS
                of_model.size = _LIGHT_PER_MODEL if was_light and not self._is_flood(of_model) else _HEAVY_PER_MODEL

    def _is_flood(self, of_model: FairSemaphore) -> bool:
        """Calls that queue for a slow disk are no flood: more of them at once would share its commits."""
        return of_model.waiting >= _FLOOD_WAITERS and self._cpu.is_busy()
