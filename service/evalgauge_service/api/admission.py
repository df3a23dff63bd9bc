"""Bounds the calls and the bytes in flight, and ends calls whose senders stall."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import grpc

from evalgauge import errors

from ..background import Background

_Message = TypeVar("_Message")

_SMALL_CALL = 2**20
_SLOWEST_BYTES_PER_SECOND = 250_000
_WATCH_EVERY = 0.25


class Capacity(NamedTuple):
    calls: int
    bytes: int
    read_timeout: float


class Call:
    """A call that may be cut off while it waits for its sender."""

    def __init__(self, context: grpc.ServicerContext, patience: float) -> None:
        self.context = context
        self.size = 0
        self.deadline = math.inf
        self._patience = patience
        self._waited = 0.0

    def allow(self, seconds: float) -> None:
        self.deadline = time.monotonic() + seconds

    def paced(self, sent: Iterator[_Message]) -> Iterator[_Message]:
        """No message may take longer than the call's patience, and a trickle uses that up too."""
        while True:
            started = time.monotonic()
            behind = max(self._waited - self.size / _SLOWEST_BYTES_PER_SECOND, 0)
            self.allow(self._patience - behind)
            message = next(sent, None)
            self.deadline = math.inf
            if message is None:
                return
            self._waited += time.monotonic() - started
            yield message


class Admission(Background):
    def __init__(self, capacity: Capacity) -> None:
        super().__init__("admission")
        self.capacity = capacity
        self._lock = threading.Lock()
        self._watched: set[Call] = set()
        self._admitted = 0
        self._large: list[Call] = []

    @contextmanager
    def watched(self, context: grpc.ServicerContext, patience: float) -> Iterator[Call]:
        call = Call(context, patience)
        with self._lock:
            self._watched.add(call)
        try:
            yield call
        finally:
            with self._lock:
                self._watched.remove(call)
                if call in self._large:
                    self._large.remove(call)

    @contextmanager
    def admitted(self, context: grpc.ServicerContext) -> Iterator[Call]:
        with self._lock:
            if self._admitted >= self.capacity.calls:
                raise errors.Unavailable(f"the server is busy with {self._admitted:,} calls; try again", reason="busy")
            self._admitted += 1
        try:
            with self.watched(context, self.capacity.read_timeout) as call:
                yield call
        finally:
            with self._lock:
                self._admitted -= 1

    def hold(self, call: Call, size: int) -> None:
        """Small calls always pass, and so does the oldest large one, lest large calls refuse each other for ever."""
        call.size += size
        if call.size <= _SMALL_CALL:
            return
        with self._lock:
            if call not in self._large:
                self._large.append(call)
            if call is not self._large[0] and sum(large.size for large in self._large) > self.capacity.bytes:
                raise errors.Unavailable("the server is busy with other large batches; try again", reason="busy")

    def _run(self) -> None:
        """Cuts off the calls that have stalled."""
        while not self._stopping.wait(_WATCH_EVERY):
            with self._lock:
                stalled = [call for call in self._watched if call.deadline < time.monotonic()]
            for call in stalled:
                call.context.cancel()
