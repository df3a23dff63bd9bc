# /// script
# requires-python = ">=3.11,<3.14"
# dependencies = ["grpcio-tools==1.71.2", "mypy-protobuf==3.6.0", "protobuf==5.29.5"]
# ///
"""Generates the Python stubs from proto/. With --check, only says whether the committed ones are current.

Stubs refuse a protobuf or grpcio older than their generator, so this pins an old generator.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROTO = ROOT / "proto"
CLIENT = ROOT / "client"


def generate(out: Path) -> None:
    protos = sorted(PROTO.rglob("*.proto"))
    services = [proto for proto in protos if re.search(r"^service ", proto.read_text("utf-8"), re.MULTILINE)]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTO}"]
    subprocess.run([*protoc, f"--python_out={out}", f"--mypy_out=quiet:{out}", *protos], check=True)
    subprocess.run([*protoc, f"--grpc_python_out={out}", f"--mypy_grpc_out=quiet:{out}", *services], check=True)


def stubs_in(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("evalgauge/v*/*_pb2*")}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        generate(Path(scratch))
        fresh = stubs_in(Path(scratch))
    present = stubs_in(CLIENT)
    stale = sorted(path for path in fresh | present if fresh.get(path) != present.get(path))
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date, run `make stubs`: {', '.join(map(str, stale))}")
    for path in stale:
        if path in fresh:
            (CLIENT / path).write_bytes(fresh[path])
        else:
            (CLIENT / path).unlink()


if __name__ == "__main__":
    main()
