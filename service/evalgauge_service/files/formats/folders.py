"""The files behind the paths that a user names: a folder stands for the part files in it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from ..errors import FileError

_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def part_files(paths: Sequence[str]) -> list[str]:
    parts: dict[str, str] = {}
    for path in paths:
        found = list(_files_in(Path(path))) if path != "-" and os.path.isdir(path) else [path]
        if not found:
            raise FileError(f"{path}: the folder has no data files")
        for part in found:
            if (real := os.path.realpath(part)) in parts:
                raise FileError(f"{part} is named twice, so its rows would count twice")
            parts[real] = part
    # A shell's `folder/*` also names the markers that lie beside the parts.
    return [part for part in parts.values() if len(parts) == 1 or not _is_marker(Path(part).name)]


def partition_values(path: str) -> dict[str, str | None]:
    """The columns that Hive-style folders, such as `country=DE`, give to every row of a file in them."""
    pairs = (folder.split("=", 1) for folder in Path(path).parent.parts if "=" in folder)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _files_in(folder: Path) -> Iterator[str]:
    for log, kind in _TRANSACTION_LOGS.items():
        if (folder / log).is_dir():
            raise FileError(
                f"{folder} is a {kind} table, whose files also hold deleted rows; export it as plain Parquet"
            )
    for entry in sorted(folder.iterdir(), key=_natural_order):
        # Hadoop's rule for what is not data. A partition column may begin with an underscore.
        if entry.name.startswith(".") or (entry.name.startswith("_") and "=" not in entry.name):
            continue
        if entry.is_dir():
            yield from _files_in(entry)
        else:
            yield str(entry)


def _is_marker(name: str) -> bool:
    return name.endswith(".crc") or name in ("_SUCCESS", "_metadata", "_common_metadata")


def _natural_order(entry: Path) -> list[str]:
    """Puts part-2 before part-10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name), entry.name]
