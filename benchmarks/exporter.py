"""The exporter under load, against a real server: `python -m benchmarks.exporter [freshness] [memory]`.

freshness  200 versions, each with a week of full sketches, all get a batch every second while the clock passes a
           minute's and an hour's end. The store takes about 10 GB of scratch space.
memory     The server's resident memory while a billion rows arrive.
"""

import argparse
import re
import sys
import tempfile
import threading
import time
from itertools import count, product
from pathlib import Path

import numpy as np

import evalgauge as eg
from evalgauge_service.monitor.chunks.buckets import DAY, HOUR, MINUTE, bucket_of
from evalgauge_service.store import chunks
from evalgauge_service.store.sqlite import SqliteDatabase
from tests.servers import Server, eventually
from tests.simulation import Simulation

HOUR_END = 20_000 * DAY + 13 * HOUR
# The clock runs from the moment that the file named by the first argument says how far to move it.
SHIFTED = """
import pathlib, sys, time
real, shift, start = time.time, [], float(sys.argv.pop(1))
signal = pathlib.Path(sys.argv.pop(1))
def shifted():
    if not shift and signal.exists():
        shift.append(start - real())
    return real() + shift[0] if shift else start
time.time = shifted
from evalgauge_service.cli import main
main()
"""


def scored(random, rows):
    labels = random.integers(0, 2, rows, dtype=np.int8)
    return {"labels": labels, "scores": 1 / (1 + np.exp(-random.normal(2.0 * labels - 1, 2**0.5)))}


def names_of(models, versions):
    return [(f"model-{model}", f"v{version}") for model, version in product(range(models), range(versions // models))]


def fill_week(folder, names, now):
    """One full summary of each version is stored again in every bucket, since recording them all would take hours."""
    random = np.random.default_rng(0)
    buckets = sorted({bucket_of(moment, now) for moment in range(int(now) - 7 * DAY, int(now) - MINUTE, MINUTE)})
    with Simulation(SqliteDatabase(folder)) as simulation:
        simulation.now, database = now, simulation.monitor.database
        for model, version in names:
            simulation.client.register(model, eg.Binary(), objectives=["accuracy >= 0.7"])
            simulation.client.record(model, version=version, **scored(random, 50_000))
            model_id = simulation.monitor.describe(model)[0].id
            with database.read() as cursor:
                listed = chunks.starting_within(cursor, model_id, "", int(now) - MINUTE, int(now) + 1)
                (part,) = (part for part in listed if part.version == version and part.arrived == int(now))
                summary = bytes(chunks.summaries(cursor, model_id, [part.id])[0])
            new = [chunks.NewPart(part.series, *bucket, part.row_count, sum(bucket), summary) for bucket in buckets]
            database.write(lambda cursor, model_id=model_id, new=new: chunks.insert(cursor, model_id, new))
            database.tidy()
        simulation.maintain()


def send(server, names, stopping, latencies):
    random, started = np.random.default_rng(1), time.monotonic()
    with server.client() as client:
        for index in count():
            if stopping.wait(max(started + index / len(names) - time.monotonic(), 0)):
                return
            model, version = names[index % len(names)]
            batch, before = scored(random, 100), time.monotonic()
            client.record(model, version=version, **batch)
            latencies.append(time.monotonic() - before)


def value_in(text, name):
    return float(re.search(rf"^{name} (\S+)$", text, re.MULTILINE)[1])


def freshness(folder, models, versions, seconds):
    names, start = names_of(models, versions), HOUR_END - 30
    fill_week(folder / "data", names, start)
    command = [sys.executable, "-c", SHIFTED, str(start), str(folder / "go")]
    with Server(folder, command=command) as server:
        started = time.monotonic()
        eventually(lambda: time.sleep(0.5) or server.scrape().count("\nevalgauge_rows{") == 4 * len(names), 900)
        first_gauges = time.monotonic() - started
        eventually(lambda: value_in(server.scrape(), "evalgauge_gauges_age_seconds") < 10, 60)
        (folder / "go").touch()
        stopping, latencies, scrapes, ages = threading.Event(), [], [], []
        sender = threading.Thread(target=send, args=(server, names, stopping, latencies))
        sender.start()
        started = time.monotonic()
        try:
            while (before := time.monotonic()) < started + seconds:
                text = server.scrape()
                scrapes.append(time.monotonic() - before)
                ages.append(value_in(text, "evalgauge_gauges_age_seconds"))
                time.sleep(0.5)
        finally:
            stopping.set()
            sender.join()
    print(
        f"| {models} x {len(names) // models} | {text.count(chr(10) + 'evalgauge_'):,} | {first_gauges:.0f} s "
        f"| {np.median(scrapes) * 1e3:.0f} ms | {max(scrapes) * 1e3:.0f} ms | {np.median(ages):.1f} s "
        f"| {max(ages):.1f} s | {len(latencies) / seconds:.0f} of {len(names)} "
        f"| {np.quantile(latencies, 0.99) * 1e3:.0f} ms "
        f"| {value_in(text, 'process_resident_memory_bytes') / 2**20:,.0f} MiB |",
        flush=True,
    )


def memory(folder, rows):
    random, size = np.random.default_rng(2), 1_000_000
    batches = [scored(random, size) for _ in range(10)]
    print("| rows | resident memory, median | highest |\n|--:|--:|--:|")
    with Server(folder) as server, server.client() as client:
        client.register("model", eg.Binary())
        for tenth in range(1, 11):
            resident = []
            for index in range(rows // size // 10):
                client.record("model", version=f"v{index % 4}", **batches[index % len(batches)])
                resident.append(value_in(server.scrape(), "process_resident_memory_bytes") / 2**20)
            print(f"| {tenth * rows // 10:,} | {np.median(resident):.0f} MiB | {max(resident):.0f} MiB |", flush=True)
        assert client.query("model").rows == rows


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["freshness", "memory"])
    parser.add_argument("--models", type=int, nargs="+", default=[20, 1], help="that share the versions; a run each")
    parser.add_argument("--versions", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=150)
    parser.add_argument("--rows", type=int, default=10**9, help="a multiple of 10 million")
    options = parser.parse_args(arguments)
    if "freshness" in options.parts:
        print(
            "| models x versions | series | first gauges | scrape, median | worst | age, median | worst "
            "| batches a second | Record, p99 | memory |\n|---" + "|--:" * 9 + "|"
        )
        for models in options.models:
            with tempfile.TemporaryDirectory() as folder:
                freshness(Path(folder), models, options.versions, options.seconds)
        print()
    if "memory" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            memory(Path(folder), options.rows)


if __name__ == "__main__":
    main(sys.argv[1:])
