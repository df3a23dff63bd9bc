"""Tells whether the process has the GIL busy, in which case one more thread would only slow the others."""

import threading
import time

_BUSY_SHARE_OF_A_CORE = 0.6
_MEASURE_EVERY = 0.25


class CpuMeter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._measured_at, self._cpu_seconds, self._share = time.monotonic(), time.process_time(), 0.0

    def is_busy(self) -> bool:
        with self._lock:
            if (seconds := time.monotonic() - self._measured_at) >= _MEASURE_EVERY:
                cpu_seconds = time.process_time()
                self._share = (cpu_seconds - self._cpu_seconds) / seconds
                self._measured_at, self._cpu_seconds = self._measured_at + seconds, cpu_seconds
            return self._share > _BUSY_SHARE_OF_A_CORE
