"""Decides whose gauges are refreshed next: the most overdue model's, with slow models kept to some of the workers."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

WORKERS = 4

_SLOW_AT_ONCE = 2
# A refresh is slow if it takes more than either.
_SLOW_SECONDS, _SLOW_CPU_SECONDS = 1.0, 0.1
# Periods stretch so that refreshing takes this share of a core, but never so far that gauges become 10 seconds old.
_SHARE_OF_A_CORE = 0.3
_SHORTEST_PERIOD, _LONGEST_PERIOD = 2.0, 7.5
# Threads that compete for the GIL gain nothing and delay calls. So a second quick refresh starts only once the
# first has taken this long, or when its model is this late while the process mostly waits for the store.
_HEAD_START, _LATE = 0.25, 1.0


@dataclass
class Turn:
    """One model's place in the schedule."""

    name: str
    due: float
    started: float | None = None  # while it is being refreshed
    is_slow: bool = False
    cpu_seconds: float = 0.0  # of its last refresh


class Schedule:
    def __init__(self, is_cpu_busy: Callable[[], bool], clock: Callable[[], float] = time.monotonic) -> None:
        self._is_cpu_busy, self._clock = is_cpu_busy, clock
        self._lock = threading.Lock()
        self._turns: dict[str, Turn] = {}
        self._running: list[Turn] = []

    def set_models(self, names: Iterable[str]) -> None:
        """A new model is due at once."""
        with self._lock:
            now = self._clock()
            self._turns = {name: self._turns.get(name) or Turn(name, now) for name in names}

    def start_next(self) -> Turn | None:
        """Returns the turn that the caller must now take and then `finish`, or None if there is none to take."""
        with self._lock:
            now = self._clock()
            ages = [(it.is_slow, now - (it.started or 0)) for it in self._running]
            just_started = sum(not is_slow and age < _HEAD_START for is_slow, age in ages)
            is_cpu_busy = self._is_cpu_busy()
            if just_started > (0 if is_cpu_busy else 1):
                return None
            slow_just_started = any(is_slow and age < _SLOW_SECONDS for is_slow, age in ages)
            allows_slow = self._has_room_for_slow() and not (is_cpu_busy and slow_just_started)
            due_by = now - _LATE * just_started
            ready = [
                turn
                for turn in self._turns.values()
                if turn.due <= due_by and turn.started is None and (allows_slow or not turn.is_slow)
            ]
            if (turn := min(ready, key=lambda turn: turn.due, default=None)) is not None:
                turn.started = now
                self._running.append(turn)
            return turn

    def may_go_on(self, turn: Turn) -> bool:
        """A refresh that turns out slow must stop if slow ones have all their workers. It then queues with them."""
        if turn.is_slow or self._clock() - (turn.started or 0) <= _SLOW_SECONDS:
            return True
        with self._lock:
            turn.is_slow = self._has_room_for_slow()
            return turn.is_slow

    def finish(self, turn: Turn, cpu_seconds: float, was_stopped: bool = False) -> None:
        with self._lock:
            now = self._clock()
            seconds = now - (turn.started or 0)
            self._running = [other for other in self._running if other is not turn]
            turn.started, turn.cpu_seconds = None, cpu_seconds
            turn.is_slow = seconds > _SLOW_SECONDS or cpu_seconds > _SLOW_CPU_SECONDS
            if was_stopped:
                return
            # A slow model stretches only its own period.
            round_cost = sum(it.cpu_seconds for it in self._turns.values() if it is turn or not it.is_slow)
            # Gauges are as old as the start of their refresh, and stay until the end of the next one.
            period = max(min(round_cost / _SHARE_OF_A_CORE, _LONGEST_PERIOD - seconds), _SHORTEST_PERIOD)
            turn.due = now + max(period - seconds, min(seconds, _SHORTEST_PERIOD))

    def _has_room_for_slow(self) -> bool:
        return sum(turn.is_slow for turn in self._running) < _SLOW_AT_ONCE
