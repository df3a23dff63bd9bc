"""The gRPC server, with the standard health and reflection services."""

from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from .servicer import LARGEST_MESSAGE, SERVICE, Servicer

_WORKERS = 32
_GRACE_SECONDS = 10
_OPTIONS = [
    # Otherwise a second server would share the port without a word, and take some of the calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", LARGEST_MESSAGE),
    # Clients look their server up again when a connection ends, which is how a new replica gets its share.
    ("grpc.max_connection_age_ms", 5 * 60_000),
    ("grpc.max_connection_age_grace_ms", 60 * 60_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
]


class RpcServer:
    def __init__(self, servicer: Servicer, address: str) -> None:
        """Binds the address, and raises OSError if it cannot."""
        self._workers = ThreadPoolExecutor(_WORKERS, "evalgauge-rpc")
        self._server = grpc.server(self._workers, options=_OPTIONS)
        self._health = health.HealthServicer()
        servicer.add_to(self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        try:
            self.port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise OSError("it is in use, or is no address of this machine") from None

    def start(self) -> None:
        self._server.start()

    def set_ready(self, ready: bool) -> None:
        """The unnamed service is liveness, and stays as it is: restarting the server would not bring a store back."""
        statuses = health_pb2.HealthCheckResponse
        self._health.set(SERVICE.full_name, statuses.SERVING if ready else statuses.NOT_SERVING)

    def stop(self) -> None:
        """Returns when no handler is running any more, so the store can be closed."""
        self._health.enter_graceful_shutdown()
        self._server.stop(_GRACE_SECONDS).wait()
        self._workers.shutdown()
