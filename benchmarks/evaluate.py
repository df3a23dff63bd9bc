"""The exact report beside the fastest peer, through each interface, with every check and value inside the timing.

Peers always run in this process. Values are checked against the peers', and a difference is printed.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import grpc
import numpy as np

import evalgauge as eg
from evalgauge._messages import task_message
from evalgauge.v1 import service_pb2, service_pb2_grpc
from tests.servers import Server

from .cases import CASES, Job
from .harness import milliseconds, peak_allocation, print_table, race, ratio

SIZES = [100, 10_000, 1_000_000, 10_000_000]
INTERFACES = {"local": "In process", "grpc": "Through gRPC", "stubs": "Through the bare stubs, with repeated fields"}
FIELDS = {"f": "doubles", "i": "integers", "b": "booleans", "U": "strings"}
VALUES_PER_PIECE = 200_000


def through(client: eg.Client, job: Job) -> dict[str, float]:
    report = client.evaluate(job.task, **job.columns, **job.options)
    return {name: metric.value for name, metric in report.metrics.items()}


def through_stubs(stub: service_pb2_grpc.EvalGaugeServiceStub, job: Job) -> dict[str, float]:
    def pieces():
        step = VALUES_PER_PIECE // max(column[0].size for column in job.columns.values())
        for start in range(0, len(job.columns["labels"]), step):
            request = service_pb2.EvaluateStreamRequest(piece={"task": task_message(job.task)} if start == 0 else {})
            for name, values in job.columns.items():
                column = getattr(request.piece.batch, name)
                column.width = values[0].size
                getattr(column, FIELDS[values.dtype.kind]).extend(values[start : start + step].ravel().tolist())
            yield request

    return {name: metric.value for name, metric in stub.EvaluateStream(pieces()).response.report.metrics.items()}


def input_bytes(job: Job) -> int:
    columns = [*job.columns.values(), *job.columns.get("slices", {}).values()]
    return sum(8 * len(it) if isinstance(it, list) else getattr(it, "nbytes", 0) for it in columns)


def differences(ours: dict[str, float], theirs: dict[str, float], tolerance: float) -> list[str]:
    both = {name: (ours[name], value) for name, value in theirs.items() if None not in (ours[name], value)}
    return [name for name, (our, their) in both.items() if not abs(our - their) <= tolerance * max(abs(their), 1)]


def run_case(name: str, sizes: list[int], interfaces: dict, results: dict) -> None:
    slow: set[str] = set()
    for rows in sizes:
        if (job := CASES[name](rows)) is None:
            continue
        is_plain = not job.options and all(isinstance(column, np.ndarray) for column in job.columns.values())
        ours = {
            it: lambda call=call, job=job: call(job) for it, call in interfaces.items() if is_plain or it != "stubs"
        }
        peers = {peer: call for peer, call in job.peers.items() if peer not in slow}
        timed = race(ours | peers)
        fastest = min(peers, key=lambda peer: timed[peer].seconds)
        if rows >= 1_000_000:
            slow = slow | {peer for peer in peers if timed[peer].seconds > 2 * timed[fastest].seconds}
        for other in timed:
            # TorchMetrics works in float32.
            tolerance = 1e-4 if other == "torchmetrics" or "float32" in name else 1e-7
            if differing := differences(timed["local"].result, timed[other].result, tolerance):
                assert other in peers, (name, rows, other, differing)
                results["differences"][name, other] |= set(differing)
        for interface in ours:
            results[interface][name, rows] = timed[interface].seconds
        results["peer"][name, rows], results["fastest"][name, rows] = timed[fastest].seconds, fastest
        results["memory"][name, rows] = peak_allocation(ours["local"]) / input_bytes(job)
        print(name, rows, {it: milliseconds(result.seconds) for it, result in timed.items()}, file=sys.stderr)


def print_results(names: list[str], sizes: list[int], interfaces: list[str], results: dict) -> None:
    def lead(interface: str, key: tuple[str, int]) -> str:
        return ratio(results["peer"][key] / results[interface][key]) if key in results[interface] else ""

    for interface in interfaces:
        print(f"{INTERFACES[interface]}: the fastest peer's time over evalgauge's\n")
        rows = [[name, *(lead(interface, (name, size)) for size in sizes)] for name in names]
        print_table(["rows", *(f"{size:,}" for size in sizes)], [row for row in rows if any(row[1:])])
    size = min(max(sizes), 1_000_000)
    print(f"At {size:,} rows\n")
    rows = []
    for name in (name for name in names if (name, size) in results["peer"]):
        key, larger = (name, size), results["local"].get((name, 10 * size))
        times = (milliseconds(results[it][key]) if key in results[it] else "" for it in ("peer", "local", "grpc"))
        growth = f"{larger / results['local'][key]:.1f}" if larger else ""
        rows.append([name, results["fastest"][key], *times, growth, f"{results['memory'][key]:.1f}"])
    print_table(
        ["", "fastest peer", "its ms", "in process", "gRPC", "time at 10 times the rows", "memory over input"], rows
    )
    for (name, peer), differing in results["differences"].items():
        print(f"- {name}: {peer} differs in {', '.join(sorted(differing))}")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cases", nargs="*", default=[""], help="those whose names start so")
    parser.add_argument("--sizes", nargs="*", type=int, default=SIZES)
    parser.add_argument("--interfaces", nargs="*", default=list(INTERFACES))
    options = parser.parse_args(arguments or [])
    names = [name for name in CASES if name.startswith(tuple(options.cases))]
    results: dict = defaultdict(dict, differences=defaultdict(set))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(Path(scratch)) as server,
        server.client() as remote,
        eg.Client.local() as local,
        grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)]) as channel,
    ):
        stub = service_pb2_grpc.EvalGaugeServiceStub(channel)
        interfaces = {
            "local": lambda job: through(local, job),
            "grpc": lambda job: through(remote, job),
            "stubs": lambda job: through_stubs(stub, job),
        }
        # Some peers are several times slower for the first second of a process.
        race(CASES[names[0]](100).peers, budget=1)
        for name in names:
            run_case(name, options.sizes, {it: interfaces[it] for it in options.interfaces}, results)
    print_results(names, options.sizes, options.interfaces, results)


if __name__ == "__main__":
    main(sys.argv[1:])
