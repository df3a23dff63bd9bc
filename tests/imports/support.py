"""Runs `evalgauge record` against a simulated service."""

import io
import json
from contextlib import nullcontext
from unittest import mock

import numpy as np
import polars as pl
from click.testing import CliRunner

from evalgauge_service.cli import main
from evalgauge_service.cli.options.connection import Server

COLUMNS = "--label y --score s"


class Refused(Exception):
    pass


def table(rows, seed=0):
    """A longer table of the same seed begins with the shorter one."""
    draws = np.random.default_rng(seed).random((rows, 2))
    labels, ids = (draws[:, 1] < draws[:, 0]).astype(int), np.arange(rows) + seed * 10**7
    return pl.DataFrame({"id": ids, "y": labels, "s": draws[:, 0]})


def run_record(simulation, model, content, options=COLUMNS, path="-"):
    """`content` is a frame or text. It is written to `path` first, unless it is None."""
    text = content.write_csv() if isinstance(content, pl.DataFrame) else content or ""
    if path != "-" and content is not None:
        with open(path, "w", newline="") as file:
            file.write(text)
    arguments, stdin = ["record", model, str(path), *options.split()], io.BufferedReader(io.BytesIO(text.encode()))
    with mock.patch.object(Server, "client", return_value=nullcontext(simulation.client)):
        result = CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)
    assert "unexpected" not in result.stderr, result.stderr
    if result.exit_code:
        raise Refused(result.stderr)
    return result


def record_file(simulation, model, content, options=COLUMNS, path="-"):
    return json.loads(run_record(simulation, model, content, f"{options} --json", path).stdout)
