import pytest

import evalgauge as eg
from tests.client.fake_service import serving


@pytest.fixture
def fake():
    with serving() as service:
        yield service


@pytest.fixture
def client(fake):
    with eg.Client(fake.address) as connected:
        yield connected
