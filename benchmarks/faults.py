"""Kills a server again and again under concurrent writers and compaction, and then counts the rows."""

import argparse
import tempfile
from pathlib import Path

from tests.operations.traffic import kill_repeatedly
from tests.servers import Server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    rounds = parser.parse_known_args()[0].rounds
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        traffic = kill_repeatedly(server, rounds)
        rows = traffic.check()
    print("| kills | writers | rows acknowledged, and each found once |")
    print("|---|---|---|")
    print(f"| {rounds} | {len(traffic.acknowledged)} | {rows:,} |")


if __name__ == "__main__":
    main()
