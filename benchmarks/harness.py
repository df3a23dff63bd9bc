"""Timing, memory and tables."""

import argparse
import re
import statistics
import time
import tracemalloc
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

MINUTE, HOUR, DAY = 60, 3_600, 86_400
TURNS = 10


class Timed(NamedTuple):
    seconds: float
    result: Any


class Lap(NamedTuple):
    cpu: float
    seconds: float


class Stopwatch:
    """Adds up the time spent in its `with` blocks. CPU time is that of all of this process's threads."""

    def __init__(self) -> None:
        self._cpu = self._seconds = 0.0

    def __enter__(self) -> None:
        self._cpu -= time.process_time()
        self._seconds -= time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self._cpu += time.process_time()
        self._seconds += time.perf_counter()

    def lap(self) -> Lap:
        """Returns the totals, and starts again from zero."""
        lap, self._cpu, self._seconds = Lap(self._cpu, self._seconds), 0.0, 0.0
        return lap


def race(contestants: Mapping[str, Callable[[], Any]], budget: float = 0.4) -> dict[str, Timed]:
    """Median times. After a first call to warm up, they take turns, so that the machine's mood is shared.

    Each gets as many calls as fit `budget` seconds, up to 200, and at least nine if those fit ten budgets. The
    calls are spread evenly over the turns, so that the caches are as warm for one as for another.
    """
    results, calls, times = {}, {}, {name: [] for name in contestants}
    for name, call in contestants.items():
        first, results[name] = timed(call)
        calls[name] = max(min(int(budget / first), 200), min(int(10 * budget / first), 9), 1)
    for turn in range(TURNS):
        for name, call in contestants.items():
            times[name] += [timed(call).seconds for _ in range(turn, calls[name], TURNS)]
    return {name: Timed(statistics.median(times[name]), results[name]) for name in contestants}


def timed(call: Callable[[], Any]) -> Timed:
    started = time.perf_counter()
    result = call()
    return Timed(time.perf_counter() - started, result)


def peak_allocation(call: Callable[[], Any]) -> int:
    """The most bytes that Python and NumPy held at once for this call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def peak_memory(pid: int) -> int:
    """A Linux process's highest resident size, in bytes."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.{0 if size >= 1e7 else 2}f}"


def ratio(times: float) -> str:
    return f"{times:.{1 if times >= 1 else 2}f}"


def options_parser(description: str, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    """A benchmark that has `parts` takes the names of those to run."""

    class Help(argparse.RawDescriptionHelpFormatter, argparse.ArgumentDefaultsHelpFormatter):
        pass

    def part(name: str) -> str:
        if name not in parts:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(parts)}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=Help)
    if parts:
        parser.add_argument("parts", nargs="*", type=part, default=list(parts), help="to run")
    return parser


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print_heading(headings)
    for row in rows:
        print_row(row)
    print()


def print_heading(headings: Sequence[str]) -> None:
    print_row(headings)
    print("|---|" + "--:|" * (len(headings) - 1))


def print_row(cells: Sequence[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
