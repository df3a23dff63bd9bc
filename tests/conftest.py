import uuid

import pytest

import evalgauge as eg
from evalgauge_service.store.postgres import PostgresDatabase
from evalgauge_service.store.sqlite import SqliteDatabase

from .postgres import Postgres
from .servers import Server
from .simulation import Simulation

# The tests in these folders run on both stores, unless they are marked `embedded`.
ON_BOTH_STORES = {"service", "join", "gauges", "imports", "conformance", "databases"}


def pytest_configure(config):
    config.addinivalue_line("markers", "embedded: runs only on the embedded store")


def pytest_generate_tests(metafunc):
    test = metafunc.definition
    if "store" in metafunc.fixturenames and test.path.parent.name in ON_BOTH_STORES:
        stores = ["embedded"] if test.get_closest_marker("embedded") else ["embedded", "postgres"]
        metafunc.parametrize("store", stores)


@pytest.fixture
def store():
    return "embedded"


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off") as running:
        yield running


@pytest.fixture
def new_database_url(store, request):
    """Makes an empty database, or gives None on the embedded store."""
    return request.getfixturevalue("postgres").new_database if store == "postgres" else lambda: None


@pytest.fixture
def store_options(new_database_url):
    """What `evalgauge serve` needs in order to use an empty store of the test's kind."""
    url = new_database_url()
    return ["--database-url", url] if url else []


@pytest.fixture
def client():
    """In process, with an empty store."""
    with eg.Client.local() as local:
        yield local


@pytest.fixture(scope="session")
def shared_servers():
    servers = {}
    yield servers
    for running in servers.values():
        running.kill()


@pytest.fixture
def server(store, shared_servers, tmp_path_factory, request):
    """One process for all tests that only use it. They keep apart by the `model` fixture."""
    if store not in shared_servers:
        options = request.getfixturevalue("store_options")
        shared_servers[store] = Server(tmp_path_factory.mktemp("server"), *options).start()
    return shared_servers[store]


@pytest.fixture
def own_server(tmp_path, store_options):
    """For a test that stops, kills or fills it."""
    with Server(tmp_path / "server", *store_options) as own:
        yield own


@pytest.fixture
def model():
    """A name that no other test uses."""
    return f"model-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def database(tmp_path, new_database_url):
    """Empty. Whoever takes it over closes it."""
    url = new_database_url()
    if url:
        return PostgresDatabase(url)
    embedded = SqliteDatabase(tmp_path / "store")
    # As on the tests' PostgreSQL, commits do not wait for the disk. Durability is tested on real servers.
    embedded._writer.execute("PRAGMA synchronous = OFF")
    return embedded


@pytest.fixture
def simulation(database):
    with Simulation(database) as simulated:
        yield simulated
