"""Bounds the calls and the bytes in flight, gives each model a share of them, and ends calls whose senders stall."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from evalgauge import errors

from ..background import Background

_SMALL_CALL_BYTES = 2**20
_SLOWEST_BYTES_PER_SECOND = 250_000
_WATCH_EVERY = 0.25


class Capacity(NamedTuple):
    """How much a server takes on at once."""

    calls: int
    bytes: int
    read_timeout: float  # the seconds that a call may wait for its sender


class Caller(Protocol):
    """The other end of one call, as its transport knows it."""

    def authorization(self) -> str:
        """Returns the Authorization header, or "" if there is none."""

    def address(self) -> str: ...

    def is_waiting(self) -> bool:
        """Returns False once the caller has gone, or its deadline has passed."""

    def cancel(self) -> None:
        """Ends the call from another thread. A read of its body that is blocked must then fail."""


class CallInFlight:
    """A call's size so far, and the time at which it is cut off if it still waits for its sender."""

    def __init__(self, caller: Caller, read_timeout: float) -> None:
        self.caller = caller
        self.model = ""  # also for the calls that have none, which count as one more model
        self.share: tuple[str, bool] | None = None  # the model and `is_heavy`, once the call counts against them
        self.size = 0
        self.deadline = math.inf
        self._read_timeout = read_timeout
        self._waited = 0.0

    def cut_off_in(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    def paced(self, body: Iterator[bytes]) -> Iterator[bytes]:
        """Yields the body's messages. Each must come within the read timeout, which a slow trickle also uses up."""
        while True:
            started = time.monotonic()
            behind = max(self._waited - self.size / _SLOWEST_BYTES_PER_SECOND, 0)
            self.cut_off_in(self._read_timeout - behind)
            message = next(body, None)
            self.deadline = math.inf
            if message is None:
                return
            self._waited += time.monotonic() - started
            yield message


class Admission(Background):
    """Lets calls in while there is capacity. Its thread cuts off those that stall."""

    def __init__(self, capacity: Capacity) -> None:
        super().__init__("admission")
        self.capacity = capacity
        self._lock = threading.Lock()
        self._watched: set[CallInFlight] = set()
        self._admitted = 0
        self._by_share: Counter[tuple[str, bool]] = Counter()
        self._large: list[CallInFlight] = []

    @contextmanager
    def watched(self, caller: Caller, read_timeout: float) -> Iterator[CallInFlight]:
        """Watches a call for a stalled sender, without counting it against the capacity."""
        call = CallInFlight(caller, read_timeout)
        with self._lock:
            self._watched.add(call)
        try:
            yield call
        finally:
            with self._lock:
                self._watched.remove(call)
                if call in self._large:
                    self._large.remove(call)
                if call.share is not None:
                    self._by_share[call.share] -= 1
                    if not self._by_share[call.share]:
                        del self._by_share[call.share]

    @contextmanager
    def admitted(self, caller: Caller) -> Iterator[CallInFlight]:
        """Counts and watches a call, or raises Unavailable if there are too many."""
        with self._lock:
            if self._admitted >= self.capacity.calls:
                raise errors.Unavailable(f"the server is busy with {self._admitted:,} calls; try again", reason="busy")
            self._admitted += 1
        try:
            with self.watched(caller, self.capacity.read_timeout) as call:
                yield call
        finally:
            with self._lock:
                self._admitted -= 1

    def assign(self, call: CallInFlight, model: str, is_heavy: bool) -> None:
        """Counts a call against its model's share, or raises Unavailable if the model has more calls than are free.

        So one busy model gets half of the calls, two get a third each, and there is always room for another.
        A model's heavy calls count apart from its others, so that a flood of queries keeps no batch out.
        """
        share = model, is_heavy
        with self._lock:
            if self._by_share[share] > self.capacity.calls - self._admitted:
                raise errors.Unavailable("the server is busy with other calls like this one; try again", reason="busy")
            self._by_share[share] += 1
            call.model, call.share = model, share

    def reserve(self, call: CallInFlight, size: int) -> None:
        """Adds bytes to a call, or raises Unavailable if too many are in flight.

        Small calls always pass. So does the oldest large one, or large calls could refuse each other for ever.
        """
        call.size += size
        if call.size <= _SMALL_CALL_BYTES:
            return
        with self._lock:
            if call not in self._large:
                self._large.append(call)
            if call is not self._large[0] and not self._has_room_for(call):
                raise errors.Unavailable("the server is busy with other large batches; try again", reason="busy")

    def _has_room_for(self, call: CallInFlight) -> bool:
        """A model's share is half of the bytes. Only its oldest call may pass that, and takes no room from others."""
        half, sizes = self.capacity.bytes // 2, Counter[str]()
        for large in self._large:
            sizes[large.model] += large.size
        own = sizes.pop(call.model)
        if own > half and call is not next(large for large in self._large if large.model == call.model):
            return False
        return own + sum(min(size, half) for size in sizes.values()) <= self.capacity.bytes

    def _run(self) -> None:
        """Cuts off the calls that have stalled."""
        while not self._stopping.wait(_WATCH_EVERY):
            with self._lock:
                stalled = [call for call in self._watched if call.deadline < time.monotonic()]
            for call in stalled:
                call.caller.cancel()
