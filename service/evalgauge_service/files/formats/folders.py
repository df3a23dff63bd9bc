"""Lists the files behind the paths that a user names. A folder stands for its data files, as Spark writes them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from ..errors import FileError

_TRANSACTION_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def data_files(paths: Sequence[str]) -> list[str]:
    by_real_path: dict[str, str] = {}
    for path in paths:
        found = list(_files_in(Path(path))) if path != "-" and os.path.isdir(path) else [path]
        if not found:
            raise FileError(f"{path}: the folder has no data files")
        for file in found:
            if (real := os.path.realpath(file)) in by_real_path:
                raise FileError(f"{file} is named twice, so its rows would count twice")
            by_real_path[real] = file
    # A shell's `folder/*` also names the markers that lie beside the data.
    return [file for file in by_real_path.values() if len(by_real_path) == 1 or not _is_marker(Path(file).name)]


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
