import uuid

import pytest

import evalgauge as eg
from evalgauge_service.store.sqlite import SqliteDatabase

from .servers import Server
from .simulation import Simulation


@pytest.fixture
def client():
    """In process, with an empty store."""
    with eg.Client.local() as local:
        yield local


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One process for all tests that only use it. They keep apart by the `model` fixture."""
    with Server(tmp_path_factory.mktemp("server")) as shared:
        yield shared


@pytest.fixture
def own_server(tmp_path):
    """For a test that stops, kills or fills it."""
    with Server(tmp_path / "server") as own:
        yield own


@pytest.fixture
def model():
    """A name that no other test uses."""
    return f"model-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def database(tmp_path):
    """Empty. Whoever takes it over closes it."""
    return SqliteDatabase(tmp_path / "store")


@pytest.fixture
def simulation(database):
    with Simulation(database) as simulated:
        yield simulated
