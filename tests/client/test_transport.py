import asyncio
import inspect
import pickle
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from grpc import StatusCode

import evalgauge as eg
from tests.client.fake_service import serving


def abort(code, details="no"):
    return lambda context: context.abort(code, details)


@pytest.fixture
def vacant_address():
    with serving() as service:
        return service.address


@pytest.mark.parametrize(
    "error",
    [eg.InvalidInput, eg.NotFound, eg.Conflict, eg.LimitExceeded, eg.Unauthenticated, eg.PermissionDenied, eg.Error],
)
def test_a_refusal_becomes_its_error_and_is_not_retried(client, fake, error):
    fake.script = [abort(error.code, "because")]
    with pytest.raises(error, match="because") as caught:
        client.record("m", labels=[1])
    assert type(caught.value) is error
    assert [request.batch_id for request in fake.requests] == [caught.value.batch_id]


@pytest.mark.parametrize("rows", [2, 300_000])
def test_retries_send_every_row_under_one_batch_id(client, fake, rows):
    fake.script = [abort(StatusCode.UNAVAILABLE)] * 2
    receipt = client.record("m", labels=np.zeros(rows))
    assert receipt.rows == rows
    assert [request.batch_id for request in fake.requests if request.model] == [receipt.batch_id] * 3


def test_a_server_at_its_limit_of_calls_is_tried_again():
    entered, leave = threading.Event(), threading.Event()
    with serving(maximum_concurrent_rpcs=1) as fake, eg.Client(fake.address) as client, ThreadPoolExecutor() as pool:
        fake.script = [lambda context: (entered.set(), leave.wait(10))]
        first = pool.submit(client.delete_model, "a")
        entered.wait(10)
        threading.Timer(0.3, leave.set).start()
        client.delete_model("b")
        first.result()
    assert [request.model for request in fake.requests] == ["a", "b"]


def test_one_deadline_covers_all_attempts(fake):
    fake.script = [abort(StatusCode.UNAVAILABLE, "store is away")] * 1000
    with eg.Client(fake.address, timeout=1) as client, pytest.raises((eg.Unavailable, eg.DeadlineExceeded)):
        client.delete_model("m")
    assert 1 < len(fake.requests) < 12


def test_a_slow_answer_exceeds_the_deadline(fake):
    fake.script = [lambda context: time.sleep(1)]
    with eg.Client(fake.address, timeout=0.2) as client, pytest.raises(eg.DeadlineExceeded) as caught:
        client.record("m", labels=[1])
    assert caught.value.batch_id


@pytest.mark.timeout(30)
def test_no_server_is_a_clear_error_and_the_client_recovers(vacant_address):
    with eg.Client(vacant_address) as client:
        with pytest.raises(eg.Unavailable, match=f"Cannot reach {vacant_address}"):
            client.list_models()
        for _ in range(2):
            with serving(vacant_address):
                assert len(client.list_models()) == 3


def test_a_report_past_grpcs_default_limit_arrives(client, fake):
    fake.report = {"curves": {"roc": {"x": [0.5] * 600_000}}}
    assert len(client.query("m").curves["roc"].x) == 600_000


def test_a_used_client_pickles_and_a_closed_one_refuses(client):
    client.list_models()
    with pickle.loads(pickle.dumps(client)) as copy:
        assert len(copy.list_models()) == 3
    with pytest.raises(eg.Error, match="closed"):
        copy.list_models()


def test_the_async_client_retries_streams_and_outlives_a_loop(fake):
    client = eg.AsyncClient(fake.address)

    async def record_twice():
        receipts = await asyncio.gather(*(client.record("m", labels=np.zeros(rows)) for rows in (2, 300_000)))
        return [receipt.rows for receipt in receipts]

    async def fail():
        async with client:
            await client.record("m", labels=[1], batch_id="b")

    fake.script = [abort(StatusCode.UNAVAILABLE)]
    assert asyncio.run(record_twice()) == [2, 300_000]
    fake.script = [abort(StatusCode.NOT_FOUND)]
    with pytest.raises(eg.NotFound) as caught:
        asyncio.run(fail())
    assert caught.value.batch_id == "b"


def test_cancelling_a_task_cancels_its_call(fake):
    entered, ended = threading.Event(), threading.Event()
    fake.script = [lambda context: (context.add_callback(ended.set), entered.set(), ended.wait(20))]

    async def cancel():
        async with eg.AsyncClient(fake.address) as client:
            task = asyncio.create_task(client.query("m"))
            await asyncio.to_thread(entered.wait, 10)
            task.cancel()
            return await asyncio.to_thread(ended.wait, 10)

    assert asyncio.run(cancel())


def test_importing_loads_neither_the_service_nor_a_dataframe_library():
    program = "import sys, evalgauge; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"evalgauge_service", "pandas", "polars", "pyarrow", "torch"} & set(loaded)


def test_both_clients_show_the_same_documented_methods():
    names = {name for name in vars(eg.Client) if not name.startswith("_")}
    assert names == {name for name in vars(eg.AsyncClient) if not name.startswith("_")}
    for name in names:
        blocking, awaited = getattr(eg.Client, name), getattr(eg.AsyncClient, name)
        assert inspect.signature(blocking) == inspect.signature(awaited)
        assert blocking.__doc__
        assert inspect.iscoroutinefunction(awaited)
    assert inspect.signature(eg.Client.evaluate).return_annotation is eg.Report
