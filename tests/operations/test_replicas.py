import asyncio
import pickle

import pytest

import evalgauge as eg

from ..servers import Server, eventually
from .support import ROWS


@pytest.fixture
def pair(tmp_path):
    with Server(tmp_path / "a") as first, Server(tmp_path / "b") as second:
        yield first, second


def served(server):
    return server.gauge("evalgauge_requests_total", method="Evaluate", code="OK")


def evaluate(client, times):
    assert [client.evaluate(eg.Binary(), **ROWS).rows for _ in range(times)] == [2] * times


def test_calls_are_spread_and_fail_over(pair):
    first, second = pair
    client = pickle.loads(pickle.dumps(eg.Client([first.address, f"localhost:{second.port}"])))
    evaluate(client, 10)
    evaluate(eg.Client(f"{first.address}, {second.address}"), 10)
    assert (served(first), served(second)) == (10, 10)

    first.kill()
    evaluate(client, 10)
    both = eg.AsyncClient([first.address, second.address])
    assert [asyncio.run(both.evaluate(eg.Binary(), **ROWS)).rows for _ in range(2)] == [2, 2]
    assert served(second) == 22

    first.start()
    eventually(lambda: evaluate(client, 2) or served(first))
    first.kill()
    second.kill()
    with pytest.raises(eg.Unavailable, match="Cannot reach"):
        evaluate(client, 1)


def test_the_addresses_behind_one_name_share_the_calls(pair):
    """gRPC's ipv4 scheme resolves to several addresses as a DNS name does, with no DNS server."""
    client = eg.Client("ipv4:" + ",".join(server.address for server in pair))
    eventually(lambda: evaluate(client, 4) or min(map(served, pair)) >= 4)
    pair[0].kill()
    evaluate(client, 4)


@pytest.mark.parametrize("address", [[], "", "localhost:1,", ["localhost:1", 5], "http://localhost:1", None])
def test_a_bad_address_is_refused(address):
    with pytest.raises(eg.InvalidInput, match="address"):
        eg.Client(address)
