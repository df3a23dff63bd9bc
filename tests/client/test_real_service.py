import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalgauge as eg
from tests.programs import require_module

LABELS, SCORES = [1, 0, 1, 0, 0], [0.75, 0.75, 0.25, 0.25, 0.25]


def tensors():
    torch = require_module("torch")
    return torch.tensor(LABELS), torch.tensor(SCORES, dtype=torch.bfloat16, requires_grad=True)


COLUMNS = {
    "pandas Int64": lambda: (pd.Series(LABELS, dtype="Int64"), pd.Series(SCORES, dtype="Float64")),
    "pandas boolean": lambda: (pd.Series(LABELS, dtype="boolean"), pd.Series(SCORES, dtype="float32")),
    "pandas object": lambda: (pd.Series([True, "0", 1.0, 0, False], dtype=object), pd.Series(SCORES, dtype=object)),
    "pandas category": lambda: (pd.Series(LABELS, dtype="category"), pd.DataFrame({"score": SCORES})),
    "polars": lambda: (pl.Series(LABELS).cast(pl.String), pl.Series(SCORES)),
    "arrow": lambda: (pa.chunked_array([LABELS[:2], LABELS[2:]]), pa.array(SCORES, pa.float32())),
    "torch": tensors,
}


@pytest.fixture(params=["remote", "local"])
def client(request, server):
    with server.client() if request.param == "remote" else eg.Client.local() as made:
        yield made


@pytest.mark.parametrize("library", COLUMNS)
def test_each_librarys_columns_give_the_right_metrics(client, model, library):
    labels, scores = COLUMNS[library]()
    client.register(model, eg.Binary())
    client.record(model, labels=labels, scores=scores)
    for report in (client.evaluate(eg.Binary(), labels=labels, scores=scores), client.query(model)):
        values = [report[name].value for name in ("roc_auc", "average_precision", "accuracy")]
        assert values == pytest.approx([7 / 12, 0.45, 0.6])


@pytest.mark.parametrize("holder", [list, np.array, pd.Series, pl.Series, pa.array])
def test_ids_join_from_any_holder_and_a_missing_one_is_a_bad_row(client, model, holder):
    client.register(model, eg.Regression())
    big = 2**60 + 1
    client.record(model, ids=holder(["é", str(big), "7"]), predictions=[1, 2, 3])
    client.record(model, ids=holder([7, big]), labels=[3, 2])
    assert client.record(model, ids=holder([None, "é"]), labels=[9, 1], on_invalid="skip").skipped_rows == 1
    report = client.query(model)
    assert (report.rows, report["mae"].value) == (3, 0)


def test_streamed_text_ids_stay_with_their_rows(client, model):
    client.register(model, eg.Regression())
    ids, values = [f"{row:064}" for row in range(30_000)], np.arange(30_000.0)
    client.record(model, ids=ids, predictions=values)
    client.record(model, ids=[None, *ids[::-1]], labels=[0, *values[::-1]], on_invalid="skip")
    report = client.query(model)
    assert (report.rows, report["mae"].value) == (30_000, 0)


@pytest.mark.parametrize("scenario", ["idle", "async", "busy"])
def test_a_used_client_forked_into_two_workers_records_each_row_once(server, model, scenario):
    with server.client() as client:
        client.register(model, eg.Regression())
        host = [sys.executable, Path(__file__).with_name("forking_host.py"), server.address, model, scenario]
        result = subprocess.run(host, capture_output=True, text=True, timeout=90)
        assert result.returncode == 0, result.stderr
        # gRPC says so when a fork lands inside a call, after which one child in fifty aborts.
        assert "skipping fork() handlers" not in result.stderr
        assert client.query(model, version="counted").rows == 4 * 200_004


def test_a_local_client_does_not_pickle():
    with eg.Client.local() as client, pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(client)


def test_evaluating_in_process_loads_neither_grpc_nor_the_monitor():
    call = "eg.Client.local().evaluate(eg.Binary(), labels=[0, 1], scores=[0.1, 0.9])"
    code = f"import sys, evalgauge as eg; {call}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "evalgauge_service.core.report.report" in loaded
    assert not loaded & {"grpc", "asyncio", "structlog", "sqlite3", "evalgauge_service.monitor"}


@pytest.mark.parametrize(
    ("task", "rows"),
    [
        (eg.Binary(threshold=0), {"labels": [0, 1], "scores": [0.1, 0.9]}),
        (eg.Multilabel(["a", "b"], threshold=0), {"labels": [[0, 1]], "scores": [[0.1, 0.9]]}),
    ],
)
def test_the_threshold_in_use_is_known_only_if_it_decided_every_row(client, model, task, rows):
    report = client.evaluate(task, **rows)
    assert report.threshold_in_use == report.to_dict()["threshold_in_use"] == 0
    assert "The threshold in use is 0.0." in str(report)
    decided = client.evaluate(task, **rows, predictions=rows["labels"])
    assert decided.threshold_in_use is None
    assert "threshold in use" not in str(decided)

    client.register(model, task)
    client.register(model, dataclasses.replace(task, threshold=0.3), version="v2")
    assert client.query(model).threshold_in_use is None
    for version in ("v1", "v2"):
        client.record(model, version=version, **rows)
    assert [client.query(model, version=version).threshold_in_use for version in ("v1", "v2", None)] == [0, 0.3, None]
