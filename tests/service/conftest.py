import grpc
import pytest

from evalgauge.v1.service_pb2_grpc import EvalGaugeServiceStub


@pytest.fixture
def remote(server):
    with server.client() as connected:
        yield connected


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.address) as channel:
        yield EvalGaugeServiceStub(channel)
