"""Locks that hold across replicas, as PostgreSQL's advisory locks."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import xxhash

from ..core import cancellation
from .database import StoreError, StoreUnavailable
from .locks import NamedLocks
from .postgres_pool import Pool

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.025
# A replica passes a lock's turnstile to take it, and stays in the turnstile while it waits. So a replica that takes
# the lock in a loop cannot starve another.
_OUTSIDE, _IN_TURNSTILE, _HOLDING = range(3)
_ADVANCE = f"""
    SELECT CASE
        WHEN NOT (CASE WHEN %(is_inside)s THEN true ELSE pg_try_advisory_lock(%(turnstile)s) END) THEN {_OUTSIDE}
        WHEN NOT pg_try_advisory_lock(%(lock)s) THEN {_IN_TURNSTILE}
        WHEN pg_advisory_unlock(%(turnstile)s) IS NOT NULL THEN {_HOLDING}
    END"""


class AdvisoryLocks:
    """One connection holds all of a replica's locks. Waiters poll, so any number of them leave it free for others."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._pool = Pool(settings, size=1, lifetime=math.inf)
        self._in_process = NamedLocks()

    @contextmanager
    def hold(self, name: str, wait: bool) -> Iterator[bool]:
        # A connection can take its own lock twice, so this process's threads queue here first.
        with self._in_process.hold(name, wait) as is_first:
            if not is_first:
                yield False
                return
            keys = {"lock": lock_key(name), "turnstile": lock_key(f"turnstile of {name}")}
            place, pause = _OUTSIDE, _SHORTEST_PAUSE
            try:
                while (place := self._ask(_ADVANCE, is_inside=place == _IN_TURNSTILE, **keys)) != _HOLDING and wait:
                    cancellation.check()
                    time.sleep(pause)
                    pause = min(2 * pause, _LONGEST_PAUSE)
                yield place == _HOLDING
            finally:
                if place != _OUTSIDE:
                    with suppress(StoreError, StoreUnavailable):
                        key = keys["lock" if place == _HOLDING else "turnstile"]
                        self._ask("SELECT pg_advisory_unlock(%(key)s)", key=key)

    def close(self) -> None:
        self._pool.close()

    def _ask(self, sql: str, **values: int) -> int:
        try:
            with self._pool.connection() as connection:
                return int(connection.execute(sql, values).fetchall()[0][0])
        except BaseException:
            # Nobody knows now which locks the connection has, and one that is left over would be held for ever.
            self._pool.reconnect()
            raise


def lock_key(name: str) -> int:
    return int.from_bytes(xxhash.xxh3_64_digest(f"evalgauge {name}".encode()), signed=True)
