"""What is set for the whole process when it is a server: the interpreter's tuning, and how it stops."""

import ctypes
import gc
import os
import signal
import socket
import sys
import threading
import time

import structlog

_M_ARENA_MAX = -8
_LONGEST_STOP = 11.0  # calls in progress get 10 seconds of it


def tune_interpreter() -> None:
    """Call it after the imports."""
    # A thread that is back from NumPy, SQLite or gRPC waits this long for one that is busy; by default 5 ms.
    sys.setswitchinterval(0.0002)
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # glibc gives each thread a heap of its own, which keeps the room of the largest batch that it has served.
        libc.mallopt(_M_ARENA_MAX, 2)
    # Otherwise every full collection walks all that the imports made.
    gc.freeze()
    # With hundreds of models, a full collection still stops every thread for 100 ms. This makes them rare.
    gc.set_threshold(5_000, 10, 50)


def stop_on_signal() -> threading.Event:
    """Returns an event that SIGTERM and Ctrl-C set. If the process is still there 11 seconds later, it is ended."""
    stopping = threading.Event()
    # Python runs a handler only in the main thread, which may be deep in SQLite. The socket is written at once.
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)

    def watch() -> None:
        receiver.recv(1)
        stopping.set()
        time.sleep(_LONGEST_STOP)
        # This is as safe as a crash: what was acknowledged is on disk, and the rest is rolled back.
        try:
            structlog.get_logger().warning("stopped without waiting for work that would not end")
        finally:
            os._exit(0)

    threading.Thread(target=watch, name="evalgauge-signals", daemon=True).start()
    return stopping
