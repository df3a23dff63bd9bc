"""A real server on either store, and what it spends, as the operating system sees it. It needs Linux."""

import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg

from tests.postgres import Postgres
from tests.servers import Server

from .harness import folder_bytes, peak_memory

STORES = ("embedded", "postgres")
# Longer than the time between two refreshes of the gauges, so that a pause between them does not pass for idleness.
IDLE_SECONDS = 6
IDLE_SHARE_OF_A_CORE = 0.03
LONGEST_WAIT_SECONDS = 600


@dataclass
class Cost:
    cpu: float = 0
    """Seconds, from the start of the work until the server was idle again."""
    cpu_during_calls: float = 0
    written: int = 0
    """Bytes sent to the disk."""


class Deployment:
    """On PostgreSQL, the database's processes count as the server's. It has its default settings, with fsync on."""

    def __init__(self, store: str = "embedded") -> None:
        self._store = store

    def __enter__(self) -> "Deployment":
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._postgres = stack.enter_context(Postgres()) if self._store == "postgres" else None
            self._url = self._postgres and self._postgres.new_database()
            self.server = stack.enter_context(Server(folder, *(["--database-url", self._url] if self._url else [])))
            self.client = stack.enter_context(self.server.client(timeout=3_600))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_) -> None:
        self._stack.close()

    def cpu(self) -> float:
        """Seconds so far, with those of child processes that have ended."""
        return self._total(lambda process: sum(process.cpu_times()[:4]))

    def written(self) -> int:
        return self._total(lambda process: process.io_counters().write_bytes)

    def peak_memory(self) -> int:
        """Without the database's."""
        return sum(peak_memory(process.pid) for process in _with_children(self.server.process.pid))

    def disk(self) -> int:
        """The whole data folder. On PostgreSQL it is the database's files, without the log that all databases share."""
        if not self._url:
            return folder_bytes(self.server.data_dir)
        with psycopg.connect(self._url) as connection:
            return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]

    def wait_until_idle(self) -> None:
        readings = deque([self.cpu()], maxlen=IDLE_SECONDS + 1)
        for waited in range(1, LONGEST_WAIT_SECONDS):
            time.sleep(1)
            readings.append(self.cpu())
            share = (readings[-1] - readings[0]) / IDLE_SECONDS
            if waited >= IDLE_SECONDS and share < IDLE_SHARE_OF_A_CORE:
                return
        print(f"After {LONGEST_WAIT_SECONDS} s the server still uses {share:.0%} of a core.", file=sys.stderr)

    @contextmanager
    def measured(self) -> Iterator[Cost]:
        """Charges the block with the background work that it leaves behind. Enter it with the server idle."""
        cost, cpu, written = Cost(), self.cpu(), self.written()
        yield cost
        cost.cpu_during_calls = self.cpu() - cpu
        self.wait_until_idle()
        cost.cpu, cost.written = self.cpu() - cpu, self.written() - written

    def _total(self, reading):
        total = 0
        for pid in [self.server.process.pid, *([self._postgres.pid] if self._postgres else [])]:
            for process in _with_children(pid):
                with suppress(psutil.NoSuchProcess):
                    total += reading(process)
        return total


def _with_children(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]
