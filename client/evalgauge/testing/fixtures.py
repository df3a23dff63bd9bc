"""Fixtures for pytest. Turn them on with `pytest_plugins = ["evalgauge.testing.fixtures"]` in conftest.py."""

from collections.abc import Iterator

import pytest

from evalgauge._client import Client
from evalgauge.testing._server import Server, throwaway_server


@pytest.fixture(scope="session")
def evalgauge_server() -> Iterator[Server]:
    """A real server for the whole run, with its `address` and `metrics_url`."""
    with throwaway_server() as server:
        yield server


@pytest.fixture
def evalgauge_client(evalgauge_server: Server) -> Iterator[Client]:
    """A client of that server. Every model on it is deleted after the test."""
    with Client(evalgauge_server.address) as client:
        yield client
    with Client(evalgauge_server.address) as client:
        for model in client.list_models():
            client.delete_model(model.name)
