from contextlib import suppress

import pytest

import evalgauge as eg
from evalgauge_service.core.tasks import KINDS

from .samples import sample_of


@pytest.fixture(params=KINDS)
def sample(request):
    return sample_of(request.param)


@pytest.fixture(scope="module")
def local():
    """An in-process client. Its `evaluate` gives the answers that other calls must agree with."""
    with eg.Client.local() as client:
        yield client


@pytest.fixture
def remote(server, model):
    """A client of a real server. `model` is deleted afterwards, so that the server stops refreshing its gauges."""
    with server.client() as client:
        yield client
        with suppress(eg.NotFound):
            client.delete_model(model)


@pytest.fixture
def registered(remote, model, sample):
    """The same client, with `model` registered for the sample's task."""
    remote.register(model, sample.task)
    return remote
